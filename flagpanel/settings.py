"""Settings come from the environment; docs/operations.md lists the variables."""

from datetime import timedelta
from pathlib import Path
from urllib.parse import quote, urlsplit

import django_stubs_ext
import environ
from csp.constants import NONE, SELF

from flagpanel import environment

django_stubs_ext.monkeypatch()  # so that annotations such as Page[Run] work at run time
env = environ.Env()

PACKAGE = Path(__file__).parent
# A wheel holds templates and static files inside the package; a checkout holds them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent
DATA_DIR = environment.data_folder()

DEBUG = env.bool("FLAGPANEL_DEBUG", default=False)
SECRET_KEY = env.str("FLAGPANEL_SECRET_KEY", default="") or environment.secret_key(DATA_DIR)
SITE_URL = env.str("FLAGPANEL_URL", default="http://127.0.0.1:8000").rstrip("/")
ALLOWED_HOSTS = [urlsplit(SITE_URL).hostname, "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [SITE_URL]

BEHIND_TLS_PROXY = SITE_URL.startswith("https://")
if BEHIND_TLS_PROXY:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = int(timedelta(days=365).total_seconds())
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

INSTALLED_APPS = [
    "flagpanel",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "csp",
    "django_htmx",
    "django_rq",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "flagpanel.middleware.RoomMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "flagpanel.middleware.SignInRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "flagpanel.views.demo.DemoMiddleware",
    "flagpanel.middleware.OncePerPressMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "flagpanel.urls"
WSGI_APPLICATION = "flagpanel.wsgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.contrib.humanize.templatetags.humanize", "flagpanel.templatetags.ui"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
FORM_RENDERER = "flagpanel.forms.common.Renderer"
STATIC_URL = "static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True  # so that nobody has to run collectstatic

SQLITE_URL = f"sqlite:///{quote(str(DATA_DIR))}/flagpanel.sqlite3"
DATABASES = {
    "default": env.db_url_config(environment.escaped_url(env.str("DATABASE_URL", default="")) or SQLITE_URL)
}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["OPTIONS"] = {
        # A deferred transaction that starts to write fails at once when another writes; this one waits.
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
    }
else:  # PostgreSQL would spend a second compiling the pipeline's query, to save nothing
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("options", "-c jit=off")
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

FILE_UPLOAD_HANDLERS = [
    "django.core.files.uploadhandler.MemoryFileUploadHandler",
    "flagpanel.storage.UnnamedFileUploadHandler",
]
MEDIA_ROOT = DATA_DIR / "files"
S3_BUCKET = env.str("FLAGPANEL_S3_BUCKET", default="")  # boto3 reads the AWS_ variables itself
STORAGES = {
    "default": (
        {
            "BACKEND": "storages.backends.s3.S3Storage",
            "OPTIONS": {"bucket_name": S3_BUCKET, "max_memory_size": 2**22},
        }
        if S3_BUCKET
        else {"BACKEND": "flagpanel.storage.DurableStorage"}
    ),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

PRIVATE_REDIS_SOCKET = None if env.str("REDIS_URL", default="") else DATA_DIR / "redis.sock"
REDIS_URL = (
    environment.escaped_url(env.str("REDIS_URL", default="")) or f"unix://{quote(str(PRIVATE_REDIS_SOCKET))}"
)
RQ = {"COMMIT_MODE": "auto"}  # workers.leases waits for the commit itself, to survive a Redis that is down
RQ_QUEUES = {
    lane: {"URL": REDIS_URL, "SERIALIZER": "rq.serializers.JSONSerializer"}
    for lane in ("fresh", "chores", "practice", "bulk", "repairs", "mail", "webhooks")
}
REPAIRS = env.bool("FLAGPANEL_REPAIRS", default=True)

AUTH_USER_MODEL = "flagpanel.User"
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "sign-in"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_FAILURE_LIMIT = 8
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # the pair, so that nobody can lock a colleague out
AXES_LOCKOUT_TEMPLATE = "staff/refused.html"
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False  # or whoever keeps trying would never get in
AXES_CLIENT_IP_CALLABLE = "flagpanel.views.staff.client_address"
AXES_USERNAME_FORM_FIELD = "username"
AXES_USERNAME_CALLABLE = "flagpanel.views.staff.attempted_email"

OIDC_ISSUER = env.str("FLAGPANEL_OIDC_ISSUER", default="").rstrip("/")
if OIDC_ISSUER:
    INSTALLED_APPS += [
        "allauth",
        "allauth.account",
        "allauth.socialaccount",
        "allauth.socialaccount.providers.openid_connect",
    ]
    MIDDLEWARE += ["allauth.account.middleware.AccountMiddleware"]
    ACCOUNT_USER_MODEL_USERNAME_FIELD = None
    ACCOUNT_LOGIN_METHODS, ACCOUNT_SIGNUP_FIELDS, ACCOUNT_EMAIL_VERIFICATION = {"email"}, ["email*"], "none"
    SOCIALACCOUNT_ADAPTER = "flagpanel.single_sign_on.InvitedOnly"
    OIDC_APP = {
        "provider_id": "staff",
        "client_id": env.str("FLAGPANEL_OIDC_CLIENT_ID"),
        "secret": env.str("FLAGPANEL_OIDC_CLIENT_SECRET"),
        "settings": {"server_url": OIDC_ISSUER, "oauth_pkce_enabled": True},
    }
    SOCIALACCOUNT_PROVIDERS = {
        "openid_connect": {"APPS": [OIDC_APP], "provider_class": "flagpanel.single_sign_on.Provider"}
    }

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
        "object-src": [NONE],
    }
}

EMAIL_URL = env.str("EMAIL_URL", default="")
if EMAIL_URL:
    vars().update(environment.email_settings(EMAIL_URL))
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = env.str("FLAGPANEL_FROM_EMAIL", default="") or f"flagpanel@{ALLOWED_HOSTS[0]}"

GIT_HOSTS = environment.git_hosts(env.str("FLAGPANEL_GIT_HOSTS", default=""))
GIT_TOKENS = environment.git_tokens(env.str("FLAGPANEL_GIT_TOKENS", default=""))

API_RATE = env.int("FLAGPANEL_API_RATE", default=300)  # requests a minute, for each token
WEBHOOK_NETWORKS = environment.networks(env.str("FLAGPANEL_WEBHOOK_NETWORKS", default=""))

TIME_ZONE = "UTC"
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"()": "flagpanel.logs.WithoutTokens", "fmt": "%(asctime)s %(name)s: %(message)s"}
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"gunicorn.error": {"handlers": ["stderr"], "propagate": False}},
}
