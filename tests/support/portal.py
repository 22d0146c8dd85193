"""A test site with its web application, clients for the retailer API and portal, and jobs that run on demand."""

import io
import re

from sqlalchemy import select

from indexer.jobs.import_task import run_import_job
from indexer.jobs.states import ACTIVE_STATES
from search.catalogue.portal_tables import Job
from tests.support.site import SiteHarness
from webapp.app import create_app
from webapp.services.accounts import create_account

PASSWORD = "linen and wool"
OPERATOR_EMAIL = "operator@example.com"
STORE_FIELDS = {"name": "High Street", "latitude": 60.17, "longitude": 24.94}


class PortalHarness(SiteHarness):
    def __init__(self, directory, **settings):
        super().__init__(directory, **settings)
        self.app = create_app(self.site, self.engine)

    def sign_up(self, name="Acme"):
        """Register a retailer, and return an API client that is authenticated as it."""
        request = {"name": name, "email": f"{name}@example.com", "password": PASSWORD}
        return ApiClient(self, ApiClient(self).post("signup", request, 201)["key"])

    def create_operator(self):
        """Create an operator account, and return an API client that is authenticated as it."""
        create_account(self.site.database, OPERATOR_EMAIL, PASSWORD)
        credentials = {"email": OPERATOR_EMAIL, "password": PASSWORD}
        return ApiClient(self, ApiClient(self).post("login", credentials, 201)["key"])

    def create_page_client(self, name=None):
        """Return a client for the HTML pages, logged in as the account `name` if given."""
        page_client = PageClient(self.app.test_client())
        if name:
            assert page_client.post("/login", email=f"{name}@example.com", password=PASSWORD).status_code == 302
        return page_client

    def run_jobs(self):
        """Run every active import job in this process, oldest first."""
        statement = select(Job.id).where(Job.state.in_(ACTIVE_STATES)).order_by(Job.created_at)
        with self.site.database.read_transaction() as session:
            job_ids = session.scalars(statement).all()
        for job_id in job_ids:
            run_import_job(self.site, job_id)


class ApiClient:
    """A client for `/api/v1/`. Every method but `send_request` asserts the status code and returns the JSON body."""

    def __init__(self, portal, key=None):
        self.portal = portal
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}

    def send_request(self, method, path, **options):
        return self.portal.app.test_client().open(f"/api/v1/{path}", method=method, headers=self.headers, **options)

    def request_json(self, method, path, json=None, status=200, **options):
        if json is not None:
            options["json"] = json
        response = self.send_request(method, path, **options)
        assert response.status_code == status, response.text
        return response.json if response.data else None

    def get(self, path, status=200):
        return self.request_json("GET", path, status=status)

    def post(self, path, json=None, status=200):
        return self.request_json("POST", path, json, status)

    def upload_feed(self, kind, content, status=202, **form):
        stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
        form_data = {"kind": kind, "file": (stream, "feed.csv"), **form}
        return self.request_json("POST", "imports", status=status, data=form_data)

    def finish_job(self, job):
        """Run the active jobs, and return the resulting state of `job`."""
        self.portal.run_jobs()
        return self.get(f"imports/{job['id']}")

    def import_feed(self, kind, content, **form):
        return self.finish_job(self.upload_feed(kind, content, **{"preview": "false", **form}))

    def confirm_job(self, job):
        return self.finish_job(self.post(f"imports/{job['id']}/confirm", status=202))

    def submit_mapping(self, job, **choices):
        return self.finish_job(self.request_json("PUT", f"imports/{job['id']}/mapping", choices, 202))

    def get_availability(self, query=""):
        """Return the availability of the retailer's variants by id. `query` is a query string, including its "?"."""
        products = self.get(f"products{query}")["products"]
        return {variant["id"]: variant["availability"] for product in products for variant in product["items"]}


class PageClient:
    """A cookie-keeping client that adds the CSRF token to the forms that it posts."""

    def __init__(self, client):
        self.client = client
        self.get = client.get

    def post(self, path, **form):
        csrf_token = re.search(r'name="csrf_token" value="(.+?)"', self.get("/signup").text)[1]
        return self.client.post(path, data={"csrf_token": csrf_token, **form})


def get_summary_counts(job):
    """Return the non-zero row counts of a job's summary, without the count of notes."""
    return {
        name: count for name, count in job["summary"].items() if isinstance(count, int) and count and name != "noted"
    }
