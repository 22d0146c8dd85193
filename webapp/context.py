"""The per-application objects that views share, and their accessors."""

from flask import current_app

from indexer.demo.examples import DemoExamples
from indexer.jobs.queue import JobQueue
from search.catalogue.database import Database
from search.engine import SearchEngine
from search.geo.gazetteer import Gazetteer
from search.site import Site
from webapp.rate_limits import RateLimiter
from webapp.services.analytics import EventCounter
from webapp.services.preparation import BackgroundPreparer

EXTENSION_NAME = "nearwear"
"""The key of the `AppContext` in `Flask.extensions`."""


class AppContext:
    def __init__(self, site: Site, engine: SearchEngine, demo_examples: DemoExamples | None) -> None:
        self.site = site
        self.engine = engine
        self.demo_examples = demo_examples
        self.gazetteer = Gazetteer(site.settings.model_cache)
        self.preparer = BackgroundPreparer(site, engine, self.gazetteer)
        self.event_counter = EventCounter(site)
        self.rate_limiter = RateLimiter(site.settings.searches_per_minute)


def get_context() -> AppContext:
    return current_app.extensions[EXTENSION_NAME]


def get_site() -> Site:
    return get_context().site


def get_database() -> Database:
    return get_site().database


def get_job_queue() -> JobQueue:
    return JobQueue.from_site(get_site())
