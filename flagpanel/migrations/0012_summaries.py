import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("flagpanel", "0011_rooms"),
    ]

    operations = [
        migrations.CreateModel(
            name="CandidateSummary",
            fields=[
                (
                    "candidate",
                    models.OneToOneField(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="flagpanel.candidate",
                    ),
                ),
                (
                    "stage",
                    models.SmallIntegerField(
                        choices=[
                            (1, "Invited"),
                            (2, "Ready to decide"),
                            (3, "Started"),
                            (4, "Submitted"),
                            (5, "Being scored"),
                            (6, "Blocked"),
                            (7, "Disputed"),
                            (-1, "Decided"),
                            (-2, "Withdrawn"),
                        ]
                    ),
                ),
                ("is_disputed", models.BooleanField()),
                ("good_until", models.DateTimeField(blank=True, db_index=True, null=True)),
                ("call", models.CharField(blank=True, max_length=10)),
                ("sort_name", models.TextField()),
                ("search_text", models.TextField()),
                (
                    "cycle",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="flagpanel.cycle",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "candidate summaries",
            },
        ),
        migrations.CreateModel(
            name="AssignmentSummary",
            fields=[
                (
                    "assignment",
                    models.OneToOneField(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="flagpanel.assignment",
                    ),
                ),
                (
                    "stage",
                    models.SmallIntegerField(
                        choices=[
                            (1, "Invited"),
                            (2, "Ready to decide"),
                            (3, "Started"),
                            (4, "Submitted"),
                            (5, "Being scored"),
                            (6, "Blocked"),
                            (7, "Disputed"),
                            (-1, "Decided"),
                            (-2, "Withdrawn"),
                        ]
                    ),
                ),
                ("is_disputed", models.BooleanField()),
                ("is_sent", models.BooleanField()),
                ("verdict", models.CharField(blank=True, max_length=20)),
                (
                    "agreement",
                    models.CharField(
                        blank=True,
                        choices=[("agreed", "Agreed"), ("disputed", "Disputed"), ("settled", "Settled")],
                        max_length=10,
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[("pass", "Pass"), ("proceed", "Proceed"), ("fail", "Fail")],
                        max_length=10,
                    ),
                ),
                ("is_far_apart", models.BooleanField()),
                ("rank", models.BigIntegerField(blank=True, null=True)),
                ("counted", models.JSONField(default=list)),
                ("counted_marks", models.JSONField(default=list)),
                (
                    "exercise",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="flagpanel.exercise",
                    ),
                ),
                (
                    "candidate",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="assignments",
                        to="flagpanel.candidatesummary",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "assignment summaries",
            },
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "of",
                    models.CharField(choices=[("candidate", "Candidate"), ("cycle", "Cycle")], max_length=10),
                ),
                ("row_id", models.BigIntegerField()),
            ],
            options={
                "indexes": [models.Index(fields=["of", "row_id"], name="what_changed")],
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("reached", "Reached"),
                            ("minutes", "Minutes"),
                            ("verdict", "Verdict"),
                            ("cause", "Cause"),
                            ("failed-check", "Failed Check"),
                            ("failed-test", "Failed Test"),
                            ("scored-by", "Scored By"),
                            ("total", "Total"),
                            ("outcome", "Outcome"),
                            ("marks", "Marks"),
                            ("gap", "Gap"),
                        ],
                        max_length=20,
                    ),
                ),
                ("counts", models.JSONField(default=dict)),
                (
                    "exercise",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="flagpanel.exercise",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "tallies",
            },
        ),
        migrations.CreateModel(
            name="Wait",
            fields=[
                (
                    "scorecard",
                    models.OneToOneField(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="flagpanel.scorecard",
                    ),
                ),
                ("since", models.DateTimeField()),
                (
                    "candidate",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="waits",
                        to="flagpanel.candidatesummary",
                    ),
                ),
                (
                    "cycle",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="flagpanel.cycle",
                    ),
                ),
                (
                    "scorer",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="candidatesummary",
            index=models.Index(
                fields=["cycle", "stage", "candidate", "is_disputed"], name="candidates_by_stage"
            ),
        ),
        migrations.AddIndex(
            model_name="candidatesummary",
            index=models.Index(fields=["cycle", "sort_name", "candidate"], name="candidates_by_name"),
        ),
        migrations.AddIndex(
            model_name="assignmentsummary",
            index=models.Index(fields=["candidate", "exercise"], name="summaries_by_candidate"),
        ),
        migrations.AddIndex(
            model_name="assignmentsummary",
            index=models.Index(
                fields=["exercise", "rank", "candidate", "assignment"], name="summaries_by_rank"
            ),
        ),
        migrations.AddIndex(
            model_name="assignmentsummary",
            index=models.Index(fields=["exercise", "agreement", "assignment"], name="summaries_by_agreement"),
        ),
        migrations.AddIndex(
            model_name="assignmentsummary",
            index=models.Index(
                fields=["exercise", "outcome", "candidate", "assignment"], name="summaries_by_outcome"
            ),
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
        migrations.AddConstraint(
            model_name="tally",
            constraint=models.UniqueConstraint(fields=("exercise", "kind"), name="one_tally_of_each_kind"),
        ),
        migrations.AddIndex(
            model_name="wait",
            index=models.Index(fields=["candidate"], name="waits_by_candidate"),
        ),
        migrations.AddIndex(
            model_name="wait",
            index=models.Index(fields=["cycle", "scorer", "since"], name="waits_by_scorer"),
        ),
        migrations.AddIndex(
            model_name="scorecard",
            index=models.Index(fields=["scorer", "state", "assignment"], name="owed_by"),
        ),
    ]
