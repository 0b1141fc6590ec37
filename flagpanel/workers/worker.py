"""One RQ worker. Those that grade also do the upkeep between jobs."""

import gc
from importlib import import_module

import rq
from django.conf import settings
from django.db import connections
from django_rq.workers import get_worker
from redis.client import Pipeline
from rq import worker_registration

from flagpanel.demo import scoring as demo_panel
from flagpanel.models import Job
from flagpanel.workers import health, upkeep
from flagpanel.workers.processes import die_with_parent
from grading.packet import load
from grading.stages import STAGES
from grading.stages.flags.stage import warm

IMPORTED_ON_USE = (
    "sandbox.box",
    "languages.python.manifests",
    "languages.relay",
    "stages.flags.running.command",
)
UPKEEP_SECONDS = 5
RQ_DEQUEUE_MARGIN = 15  # an idle worker wakes this many seconds before its time to live ends


class Worker(rq.Worker):
    def heartbeat(self, timeout: int | None = None, pipeline: Pipeline | None = None) -> None:
        """Registers again each time, as a Redis that was restarted has forgotten us."""
        super().heartbeat(timeout, pipeline)
        (self.connection if pipeline is None else pipeline).hset(self.key, mapping=self.serialize())
        worker_registration.register(self, pipeline)

    def main_work_horse(self, job: rq.job.Job, queue: rq.Queue) -> None:
        die_with_parent()
        super().main_work_horse(job, queue)


class Grader(Worker):
    def run_maintenance_tasks(self) -> None:
        super().run_maintenance_tasks()  # type: ignore[no-untyped-call]
        upkeep.often(demo_panel.catch_up)
        connections.close_all()  # a forked work horse must not share one


def _warm_up() -> None:
    """Imports and caches what grading needs once, and not again in the process forked for each job."""
    for stage in STAGES:
        stage.load()
    for module in IMPORTED_ON_USE:
        import_module(f"grading.{module}")
    warm(load("flag-engine"))
    gc.freeze()  # or a horse's collector would copy every page that it shares


def grade() -> None:
    _warm_up()
    health.forget_sandbox()
    _serve(Grader, [lane for lane in Job.Lane.values if lane not in (Job.Lane.MAIL, Job.Lane.WEBHOOKS)])


def send(lane: Job.Lane) -> None:
    """Mail or webhooks, each in a process of its own, so that a server that hangs holds up nothing else."""
    import_module(settings.ROOT_URLCONF)  # for the links; or the process forked for each job would load it
    _serve(Worker, [lane])


def _serve(worker_class: type[Worker], lanes: list[str]) -> None:
    worker = get_worker(
        *lanes,
        worker_class=worker_class,
        serializer="rq.serializers.JSONSerializer",
        worker_ttl=UPKEEP_SECONDS + RQ_DEQUEUE_MARGIN,
        maintenance_interval=UPKEEP_SECONDS,
        job_monitoring_interval=UPKEEP_SECONDS,
    )
    worker.work(logging_level="WARNING")
