"""The API, as a program with a token uses it."""

from django.test import Client

from flagpanel.domain import tokens


class Program:
    def __init__(self, user=None, token=None):
        self.token = token or (user and tokens.issue(user, "A test"))
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        self.client = Client(headers=headers, enforce_csrf_checks=True)

    def get(self, path, **query):
        return self.client.get(f"/api/v1{path}", query)

    def post(self, path, **body):
        return self.client.post(f"/api/v1{path}", body, content_type="application/json")

    def upload(self, path, **fields):
        return self.client.post(f"/api/v1{path}", fields)

    def delete(self, path):
        return self.client.delete(f"/api/v1{path}")
