from flagpanel.urls import accounts, cycles, demo, desk, hiring, operations, packets, portal, submissions

handler400 = "flagpanel.views.refusals.bad_request"

urlpatterns = [
    *accounts.urlpatterns,
    *cycles.urlpatterns,
    *demo.urlpatterns,
    *desk.urlpatterns,
    *hiring.urlpatterns,
    *operations.urlpatterns,
    *packets.urlpatterns,
    *portal.urlpatterns,
    *submissions.urlpatterns,
]
