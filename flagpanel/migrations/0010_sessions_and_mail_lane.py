from django.apps.registry import Apps
from django.db import migrations, models


def move_mail(apps: Apps, _: object) -> None:
    apps.get_model("flagpanel", "Mail").objects.update(lane="mail")


class Migration(migrations.Migration):
    dependencies = [
        ("flagpanel", "0009_history_search"),
    ]

    operations = [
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
        migrations.AlterField(
            model_name="mail",
            name="lane",
            field=models.CharField(
                choices=[
                    ("fresh", "New submissions"),
                    ("chores", "Packet checks and samples"),
                    ("practice", "Practice checks"),
                    ("bulk", "Regrades"),
                    ("mail", "Emails"),
                ],
                default="mail",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="preview",
            name="lane",
            field=models.CharField(
                choices=[
                    ("fresh", "New submissions"),
                    ("chores", "Packet checks and samples"),
                    ("practice", "Practice checks"),
                    ("bulk", "Regrades"),
                    ("mail", "Emails"),
                ],
                default="chores",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="lane",
            field=models.CharField(
                choices=[
                    ("fresh", "New submissions"),
                    ("chores", "Packet checks and samples"),
                    ("practice", "Practice checks"),
                    ("bulk", "Regrades"),
                    ("mail", "Emails"),
                ],
                default="chores",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="verification",
            name="lane",
            field=models.CharField(
                choices=[
                    ("fresh", "New submissions"),
                    ("chores", "Packet checks and samples"),
                    ("practice", "Practice checks"),
                    ("bulk", "Regrades"),
                    ("mail", "Emails"),
                ],
                default="chores",
                max_length=10,
            ),
        ),
        migrations.RunPython(move_mail, migrations.RunPython.noop),
    ]
