from django.apps.registry import Apps
from django.db import migrations
from django.db.models import OuterRef, Subquery


def given_when_invited(apps: Apps, schema_editor: object) -> None:
    theirs = apps.get_model("flagpanel", "Candidate").objects.filter(pk=OuterRef("candidate"))
    apps.get_model("flagpanel", "Assignment").objects.update(given_at=Subquery(theirs.values("invited_at")))


class Migration(migrations.Migration):
    dependencies = [("flagpanel", "0007_rolling_cycles")]
    operations = [migrations.RunPython(given_when_invited, migrations.RunPython.noop)]
