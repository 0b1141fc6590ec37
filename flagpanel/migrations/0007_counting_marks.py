from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("flagpanel", "0006_real_people_leave_the_demo")]

    operations = [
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
    ]
