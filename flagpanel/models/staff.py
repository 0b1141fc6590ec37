from typing import ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from flagpanel import names  # noqa: F401 (it registers the `folded` lookup)


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(email__iexact=username)


class User(AbstractBaseUser):
    """A member of staff. Candidates have a link, not an account."""

    class Role(models.TextChoices):
        INTERVIEWER = "interviewer"
        MANAGER = "manager"
        RECRUITER = "recruiter"

    email = models.EmailField(unique=True)
    new_email = models.EmailField(blank=True)  # asked for, and not yet confirmed from that inbox
    name = models.CharField(max_length=200)
    role = models.CharField(max_length=20, choices=Role, default=Role.INTERVIEWER)
    is_active = models.BooleanField(default=True)
    is_demo = models.BooleanField(default=False)
    # Counting one more ends every session, or every password link, that there is.
    sessions_ended = models.PositiveIntegerField(default=0)
    links_cancelled = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = "email"
    EMAIL_FIELD = "email"

    class Meta:
        ordering = ["name__folded"]
        constraints = [models.UniqueConstraint(Lower("email"), name="one_user_per_email")]

    def __str__(self) -> str:
        return self.name

    def get_session_auth_hash(self) -> str:
        return f"{super().get_session_auth_hash()}:{self.sessions_ended}"

    @property
    def is_manager(self) -> bool:
        return self.role == self.Role.MANAGER

    @property
    def is_recruiter(self) -> bool:
        return self.role == self.Role.RECRUITER


class Press(models.Model):
    """The form that a browser sent last, and the reply that it got."""

    digest = models.CharField(max_length=64, unique=True)
    browser = models.CharField(max_length=64, db_index=True)
    reply = models.TextField(blank=True)  # encrypted, and empty while the request is under way
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"Press {self.pk}"
