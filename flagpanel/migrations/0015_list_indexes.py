from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("flagpanel", "0014_conversations"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="assignmentsummary",
            name="summaries_with_work",
        ),
        migrations.RemoveIndex(
            model_name="assignmentsummary",
            name="summaries_in_dispute",
        ),
        migrations.AddIndex(
            model_name="assignmentsummary",
            index=models.Index(
                condition=models.Q(("is_sent", True)),
                fields=["exercise", "verdict", "candidate", "is_sent"],
                name="summaries_with_work",
            ),
        ),
        migrations.AddIndex(
            model_name="assignmentsummary",
            index=models.Index(
                condition=models.Q(("is_disputed", True)),
                fields=["candidate", "assignment", "is_disputed"],
                name="summaries_in_dispute",
            ),
        ),
        migrations.AddIndex(
            model_name="scorecard",
            index=models.Index(fields=["scorer", "state", "assignment"], name="owed_by"),
        ),
    ]
