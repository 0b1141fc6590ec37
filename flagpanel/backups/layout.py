"""What is where in a backup. Every later version must read this format."""

from django.db.migrations.loader import MigrationLoader
from django.db.models import Model
from msgspec import Struct

APP = "flagpanel"
FORMAT = 1
MANIFEST = "manifest.json"
SECRET_KEY = "secret-key"
FILES = "files/"
LEFT_OUT = {"installation", "loosefile"}  # they describe one storage, and a restore may go to another


class BackupError(Exception):
    pass


class Manifest(Struct):
    format: int
    migration: str  # the schema that the rows fit
    made_at: str
    installation: str = ""  # the id that its storage held


def models_at(migration: str) -> list[type[Model]]:
    apps = MigrationLoader(None).project_state((APP, migration)).apps
    models = apps.get_app_config(APP).get_models(include_auto_created=True)
    return [model for model in models if model._meta.model_name not in LEFT_OUT]


def rows_of(model: type[Model]) -> str:
    return f"rows/{model._meta.model_name}.jsonl"
