import django.db.models.deletion
from django.db import migrations, models

RETENTION_FROM = [("activity", "Activity"), ("close", "Close")]
ROLES = [("interviewer", "Interviewer"), ("manager", "Manager"), ("recruiter", "Recruiter")]


class Migration(migrations.Migration):
    dependencies = [("flagpanel", "0006_fetches")]

    operations = [
        migrations.AddField(
            "cycle", "deadline_days", models.PositiveSmallIntegerField(blank=True, null=True)
        ),
        # The cycles that exist go on counting from their close, so that an upgrade erases nobody.
        migrations.AddField(
            "cycle",
            "retention_from",
            models.CharField(choices=RETENTION_FROM, default="close", max_length=10),
        ),
        migrations.AlterField(
            "cycle",
            "retention_from",
            models.CharField(choices=RETENTION_FROM, default="activity", max_length=10),
        ),
        migrations.AlterModelOptions("exercise", {"ordering": ["step", "pk"]}),
        migrations.AddField("exercise", "step", models.PositiveSmallIntegerField(default=1)),
        migrations.AddField("exercise", "edition", models.PositiveSmallIntegerField(default=1)),
        migrations.AddField("exercise", "replaced_at", models.DateTimeField(blank=True, null=True)),
        migrations.AddField(
            "exercise",
            "stands_in_for",
            models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="stand_ins",
                to="flagpanel.exercise",
            ),
        ),
        migrations.AddField("candidate", "step", models.PositiveSmallIntegerField(default=1)),
        migrations.AlterField(
            "candidate", "email", models.EmailField(blank=True, db_index=True, max_length=254)
        ),
        migrations.AddField("assignment", "given_at", models.DateTimeField(blank=True, null=True)),
        migrations.AddField("assignment", "own_deadline", models.DateTimeField(blank=True, null=True)),
        migrations.AddField("decision", "step", models.PositiveSmallIntegerField(default=1)),
        migrations.AddField("user", "new_email", models.EmailField(blank=True, max_length=254)),
        migrations.AlterField(
            "user", "role", models.CharField(choices=ROLES, default="interviewer", max_length=20)
        ),
    ]
