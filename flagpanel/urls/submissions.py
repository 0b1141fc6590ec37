from django.urls import path

from flagpanel.views import home, runs, submissions, uploads

urlpatterns = [
    path("", home.home, name="home"),
    path("submissions/", submissions.index, name="submissions"),
    path("submissions/new/", uploads.upload, name="upload"),
    path("submissions/<int:pk>/", submissions.detail, name="submission"),
    path("submissions/<int:pk>/evidence/", runs.evidence, name="evidence"),
    path("submissions/<int:pk>/news/", submissions.news, name="scorecard-news"),
    path("submissions/<int:pk>/runs/", runs.index, name="runs"),
    path("submissions/<int:pk>/runs/<int:run_pk>/", runs.detail, name="run"),
    path("submissions/<int:pk>/runs/<int:run_pk>/report.json", runs.report_json, name="report-json"),
    path("submissions/<int:pk>/setup/", runs.setup, name="setup"),
    path("submissions/<int:pk>/regrade/", runs.regrade, name="regrade"),
]
