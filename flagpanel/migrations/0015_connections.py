import uuid

import django.db.models.deletion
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
    ("webhooks", "Webhooks"),
]


class Migration(migrations.Migration):
    dependencies = [
        ("flagpanel", "0014_conversations"),
    ]

    operations = [
        migrations.CreateModel(
            name="Delivery",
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
                ("tries", models.PositiveSmallIntegerField(default=0)),
                ("lease_until", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("lane", models.CharField(choices=LANES, default="webhooks", max_length=10)),
                ("message_id", models.UUIDField(default=uuid.uuid4)),
                (
                    "event",
                    models.CharField(
                        choices=[
                            ("assignment.submitted", "Submitted"),
                            ("assignment.graded", "Graded"),
                            ("assignment.scored", "Scored"),
                            ("candidate.decided", "Decided"),
                            ("webhook.test", "Test"),
                            ("digest", "Digest"),
                        ],
                        max_length=30,
                    ),
                ),
                ("data", models.JSONField(blank=True, default=dict)),
                (
                    "result",
                    models.CharField(
                        blank=True, choices=[("delivered", "Delivered"), ("failed", "Failed")], max_length=10
                    ),
                ),
                ("problem", models.TextField(blank=True)),
            ],
            options={
                "verbose_name_plural": "deliveries",
            },
        ),
        migrations.CreateModel(
            name="Nudge",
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
                            ("new_work", "New Work"),
                            ("overdue", "Overdue"),
                            ("dispute", "Dispute"),
                            ("ready", "Ready"),
                        ],
                        max_length=10,
                    ),
                ),
                ("occasion", models.PositiveBigIntegerField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="NudgeSettings",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="nudge_settings",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("new_work", models.BooleanField(default=True)),
                ("overdue", models.BooleanField(default=True)),
                ("dispute", models.BooleanField(default=True)),
                ("ready", models.BooleanField(default=True)),
                ("own_panels_only", models.BooleanField(default=False)),
                ("by_mail", models.BooleanField(default=True)),
                ("in_slack", models.BooleanField(default=True)),
                ("slack_member", models.CharField(blank=True, max_length=30)),
                (
                    "pace",
                    models.CharField(
                        choices=[("hourly", "At most once an hour"), ("daily", "At most once a day")],
                        default="hourly",
                        max_length=10,
                    ),
                ),
                ("last_digest_at", models.DateTimeField(blank=True, null=True)),
                ("skips_backlog", models.BooleanField(default=False)),
            ],
            options={
                "verbose_name_plural": "nudge settings",
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("token_hash", models.CharField(max_length=64, unique=True)),
                ("ending", models.CharField(max_length=4)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("used_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Webhook",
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
                        choices=[("events", "Events"), ("slack", "Slack")], default="events", max_length=10
                    ),
                ),
                ("url", models.CharField(max_length=2000)),
                ("events", models.JSONField(blank=True, default=list)),
                ("secret", models.CharField(blank=True, max_length=64)),
                ("old_secret", models.CharField(blank=True, max_length=64)),
                ("old_secret_until", models.DateTimeField(blank=True, null=True)),
                ("why_off", models.CharField(blank=True, max_length=300)),
                ("timed_out_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddField(
            model_name="candidate",
            name="external_id",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AlterField(
            model_name="build",
            name="lane",
            field=models.CharField(choices=LANES, default="chores", max_length=10),
        ),
        migrations.AlterField(
            model_name="copycheck",
            name="lane",
            field=models.CharField(choices=LANES, default="chores", max_length=10),
        ),
        migrations.AlterField(
            model_name="fetch",
            name="lane",
            field=models.CharField(choices=LANES, default="chores", max_length=10),
        ),
        migrations.AlterField(
            model_name="mail",
            name="lane",
            field=models.CharField(choices=LANES, default="mail", max_length=10),
        ),
        migrations.AlterField(
            model_name="preview",
            name="lane",
            field=models.CharField(choices=LANES, default="chores", max_length=10),
        ),
        migrations.AlterField(
            model_name="repairsearch",
            name="lane",
            field=models.CharField(choices=LANES, default="chores", max_length=10),
        ),
        migrations.AlterField(
            model_name="replay",
            name="lane",
            field=models.CharField(choices=LANES, default="bulk", max_length=10),
        ),
        migrations.AlterField(
            model_name="run",
            name="lane",
            field=models.CharField(choices=LANES, default="chores", max_length=10),
        ),
        migrations.AlterField(
            model_name="source",
            name="lane",
            field=models.CharField(choices=LANES, default="chores", max_length=10),
        ),
        migrations.AlterField(
            model_name="verification",
            name="lane",
            field=models.CharField(choices=LANES, default="chores", max_length=10),
        ),
        migrations.AddConstraint(
            model_name="candidate",
            constraint=models.UniqueConstraint(
                condition=models.Q(("external_id", ""), _negated=True),
                fields=("cycle", "external_id"),
                name="one_candidate_per_id",
            ),
        ),
        migrations.AddField(
            model_name="delivery",
            name="candidate",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="deliveries",
                to="flagpanel.candidate",
            ),
        ),
        migrations.AddField(
            model_name="nudge",
            name="assignment",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="nudges", to="flagpanel.assignment"
            ),
        ),
        migrations.AddField(
            model_name="nudge",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="nudges",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="token",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="tokens",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="webhook",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="webhooks",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="delivery",
            name="webhook",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="deliveries",
                to="flagpanel.webhook",
            ),
        ),
        migrations.AddConstraint(
            model_name="nudge",
            constraint=models.UniqueConstraint(
                fields=("user", "kind", "assignment", "occasion"), name="nudged_once"
            ),
        ),
    ]
