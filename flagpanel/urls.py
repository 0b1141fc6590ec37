"""Each module of views ends with its own addresses."""

from django.urls import include, path

handler400 = "flagpanel.views.common.bad_request"

urlpatterns = [
    path("", include("flagpanel.views.accounts")),
    path("", include("flagpanel.api.urls")),
    path("", include("flagpanel.views.audit")),
    path("", include("flagpanel.views.candidates")),
    path("", include("flagpanel.views.comparison")),
    path("", include("flagpanel.views.connections")),
    path("", include("flagpanel.views.conversations")),
    path("", include("flagpanel.views.copies")),
    path("", include("flagpanel.views.cycles")),
    path("", include("flagpanel.views.decisions")),
    path("", include("flagpanel.views.demo")),
    path("", include("flagpanel.views.drafts")),
    path("", include("flagpanel.views.exercises")),
    path("", include("flagpanel.views.interviews")),
    path("", include("flagpanel.views.packets")),
    path("", include("flagpanel.views.portal")),
    path("", include("flagpanel.views.privacy")),
    path("", include("flagpanel.views.runs")),
    path("", include("flagpanel.views.scoring")),
    path("", include("flagpanel.views.staff")),
    path("", include("flagpanel.views.submissions")),
    path("", include("flagpanel.views.submissions.files")),
]
