from typing import Any

import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

LANES = [
    ("fresh", "New submissions"),
    ("chores", "Packet checks and samples"),
    ("practice", "Practice checks"),
    ("bulk", "Regrades"),
    ("repairs", "Searches for a repair"),
    ("mail", "Emails"),
]
STATES = [("queued", "Queued"), ("running", "Running"), ("finished", "Finished")]


def common() -> list[tuple[str, Any]]:
    return [
        ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
        ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
    ]


class Migration(migrations.Migration):
    dependencies = [
        ("flagpanel", "0010_copies"),
    ]

    operations = [
        migrations.AddField(
            model_name="link",
            name="room",
            field=models.ForeignKey(
                "flagpanel.assignment", models.CASCADE, null=True, blank=True, related_name="+"
            ),
        ),
        migrations.CreateModel(
            name="Booking",
            fields=[
                *common(),
                (
                    "assignment",
                    models.OneToOneField("flagpanel.assignment", models.CASCADE, related_name="booking"),
                ),
                (
                    "host",
                    models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="bookings"),
                ),
                ("starts_at", models.DateTimeField()),
                ("place", models.CharField(blank=True, max_length=500)),
                ("revision", models.PositiveIntegerField(default=0)),
                ("cancelled_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Push",
            fields=[
                *common(),
                (
                    "assignment",
                    models.ForeignKey("flagpanel.assignment", models.CASCADE, related_name="pushes"),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        "flagpanel.submission", models.CASCADE, null=True, blank=True, related_name="pushes"
                    ),
                ),
                ("bundle", models.FileField(blank=True, upload_to="pushes")),
                ("branch", models.TextField(blank=True)),
                ("commit", models.CharField(blank=True, max_length=64)),
            ],
            options={"ordering": ["pk"], "verbose_name_plural": "pushes"},
        ),
        migrations.CreateModel(
            name="Replay",
            fields=[
                *common(),
                ("state", models.CharField(choices=STATES, db_index=True, default="queued", max_length=10)),
                ("lane", models.CharField(choices=LANES, default="bulk", max_length=10)),
                ("tries", models.PositiveSmallIntegerField(default=0)),
                ("lease_until", models.DateTimeField(blank=True, null=True)),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                (
                    "submission",
                    models.OneToOneField("flagpanel.submission", models.CASCADE, related_name="replay"),
                ),
                ("runs_json", models.JSONField(blank=True, default=list)),
                ("left_out", models.PositiveIntegerField(default=0)),
                ("problem", models.TextField(blank=True)),
            ],
        ),
    ]
