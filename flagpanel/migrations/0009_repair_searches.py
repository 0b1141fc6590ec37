import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

LANES = [
    ("fresh", "New submissions"),
    ("chores", "Packet checks and samples"),
    ("practice", "Practice checks"),
    ("bulk", "Regrades"),
    ("repairs", "Searches for a repair"),
    ("mail", "Emails"),
]


def lane(default: str = "chores") -> "models.CharField[str, str]":
    return models.CharField(choices=LANES, default=default, max_length=10)


class Migration(migrations.Migration):
    dependencies = [
        ("flagpanel", "0008_given_at"),
    ]

    operations = [
        *(
            migrations.AlterField(model_name=name, name="lane", field=lane())
            for name in ("build", "fetch", "preview", "run", "source", "verification")
        ),
        migrations.AlterField(model_name="mail", name="lane", field=lane("mail")),
        migrations.CreateModel(
            name="RepairSearch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("queued", "Queued"), ("running", "Running"), ("finished", "Finished")],
                        db_index=True,
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("lane", lane()),
                ("tries", models.PositiveSmallIntegerField(default=0)),
                ("lease_until", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("report_json", models.JSONField(blank=True, null=True)),
                ("problem", models.TextField(blank=True)),
                ("extent", models.CharField(blank=True, max_length=20)),
                ("changed_lines", models.PositiveIntegerField(default=0)),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="repair_search",
                        to="flagpanel.run",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "repair searches",
            },
        ),
    ]
