"""Asks for every cycle to be summarised. The first worker or list does it, by the rules of that version."""

from django.apps.registry import Apps
from django.db import migrations


def note_every_cycle(apps: Apps, schema_editor: object) -> None:
    change = apps.get_model("flagpanel", "Change")
    cycles = apps.get_model("flagpanel", "Cycle").objects.values_list("pk", flat=True)
    change.objects.bulk_create(change(of="cycle", row_id=pk) for pk in cycles)


class Migration(migrations.Migration):
    dependencies = [("flagpanel", "0012_summaries")]
    operations = [migrations.RunPython(note_every_cycle, migrations.RunPython.noop)]
