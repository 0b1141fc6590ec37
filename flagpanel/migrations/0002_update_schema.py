import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

LANES = [
    ("fresh", "New submissions"),
    ("chores", "Packet checks and samples"),
    ("practice", "Practice checks"),
    ("bulk", "Regrades"),
    ("mail", "Emails"),
]


class Migration(migrations.Migration):
    dependencies = [("flagpanel", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="Installation",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="LooseFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Press",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("browser", models.CharField(db_index=True, max_length=64)),
                ("reply", models.TextField(blank=True)),
                ("at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
            ],
        ),
        migrations.AddField(
            model_name="draft",
            name="saved_from",
            field=models.CharField(blank=True, max_length=32),
        ),
        migrations.AddField(
            model_name="exercise",
            name="source",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="varied_exercises",
                to="flagpanel.packetversion",
            ),
        ),
        migrations.AddField(
            model_name="exercise",
            name="wants_variant",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="packetversion",
            name="generation",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.RemoveConstraint(model_name="scorecard", name="one_scorecard_each"),
        *(
            migrations.AlterField(
                model_name=model,
                name="state",
                field=models.CharField(
                    choices=[
                        ("draft", "Draft"),
                        ("submitted", "Submitted"),
                        ("stepped-aside", "Stepped Aside"),
                        ("superseded", "Superseded"),
                    ],
                    default="draft",
                    max_length=15,
                ),
            )
            for model in ("calibrationcard", "scorecard")
        ),
        migrations.AddField("scorecard", "breaks_tie", models.BooleanField(default=False)),
        migrations.AddField("interview", "concluded_at", models.DateTimeField(blank=True, null=True)),
        migrations.AddField(
            "standing", "is_contested", models.BooleanField(default=False), preserve_default=False
        ),
        migrations.AddField(
            "standing", "sort_total", models.PositiveSmallIntegerField(default=0), preserve_default=False
        ),
        migrations.AddConstraint(
            model_name="scorecard",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "superseded"), _negated=True),
                fields=("assignment", "scorer"),
                name="one_current_scorecard_each",
            ),
        ),
        migrations.AddField(
            model_name="submission",
            name="history_search_json",
            field=models.JSONField(blank=True, null=True),
        ),
        migrations.AlterModelOptions(
            name="user",
            options={"ordering": ["name__folded"]},
        ),
        migrations.AddField(
            model_name="user",
            name="links_cancelled",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="user",
            name="sessions_ended",
            field=models.PositiveIntegerField(default=0),
        ),
        *(
            migrations.AlterField(model, "lane", models.CharField(choices=LANES, default=lane, max_length=10))
            for model, lane in [
                ("mail", "mail"),
                ("preview", "chores"),
                ("run", "chores"),
                ("verification", "chores"),
            ]
        ),
    ]
