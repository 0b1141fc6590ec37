"""What waits for the staff at the upgrade is in no digest: they know of it already."""

from typing import Any

from django.db import migrations


def skip_backlog(apps: Any, schema_editor: Any) -> None:
    settings = apps.get_model("flagpanel", "NudgeSettings")
    staff = apps.get_model("flagpanel", "User").objects.filter(is_active=True, is_demo=False)
    settings.objects.bulk_create(
        (settings(user_id=pk, skips_backlog=True) for pk in staff.order_by().values_list("pk", flat=True)),
        ignore_conflicts=True,
    )


class Migration(migrations.Migration):
    dependencies = [("flagpanel", "0015_connections")]

    operations = [migrations.RunPython(skip_backlog, migrations.RunPython.noop)]
