from django.apps import AppConfig


class FlagpanelConfig(AppConfig):
    name = "flagpanel"

    def ready(self) -> None:
        from flagpanel import summaries
        from flagpanel.models import changes

        changes.committed.connect(summaries.refresh)
