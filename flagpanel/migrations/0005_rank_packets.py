import re

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import F

VARIANT = re.compile(r".+-([0-9a-f]{6})")


def rank_versions(apps: Apps, schema_editor: object) -> None:
    """Versions keep their order, except that a correction goes back beside the version that it corrects."""
    versions = apps.get_model("flagpanel", "PacketVersion").objects
    versions.update(generation=F("pk"))
    corrections = apps.get_model("flagpanel", "Regrade").objects.filter(revision__origin="corrected")
    for replaces, revision in corrections.order_by("pk").values_list("replaces", "revision"):
        original = versions.get(pk=replaces)
        versions.filter(pk=revision).update(generation=original.generation)
        if original.retired_at:
            versions.filter(pk=revision, retired_at=None).update(retired_at=original.retired_at)


def title_variants(apps: Apps, schema_editor: object) -> None:
    versions = apps.get_model("flagpanel", "PacketVersion").objects
    reseeded = set(versions.filter(origin="reseeded").values_list("name", flat=True))
    for version in versions.all():
        found = VARIANT.fullmatch(version.name)
        if found and (version.name in reseeded or version.name.startswith("flag-engine-")):
            versions.filter(pk=version.pk).update(title=f"{version.title[:180]} (variant {found[1]})")


def vary_an_unused_first_cycle(apps: Apps, schema_editor: object) -> None:
    events = apps.get_model("flagpanel", "AuditEvent").objects
    first = events.filter(action="cycle.opened", summary__startswith="Opened the first cycle").values("cycle")
    invited = apps.get_model("flagpanel", "Candidate").objects.exclude(invited_at=None).values("cycle")
    exercises = apps.get_model("flagpanel", "Exercise").objects.filter(version__name="flag-engine")
    exercises.filter(cycle__in=first).exclude(cycle__in=invited).update(wants_variant=True)


class Migration(migrations.Migration):
    dependencies = [("flagpanel", "0004_variants")]

    operations = [
        migrations.RunPython(rank_versions, migrations.RunPython.noop),
        migrations.RunPython(title_variants, migrations.RunPython.noop),
        migrations.RunPython(vary_an_unused_first_cycle, migrations.RunPython.noop),
    ]
