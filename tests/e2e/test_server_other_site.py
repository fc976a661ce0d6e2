"""A page of another site, in the browser of a user who is signed in, can do nothing."""

import http.server
import threading
from contextlib import contextmanager

import pytest

from program import HANG_SECONDS

pytestmark = pytest.mark.unsanitized

# Each way gives whether the page learnt anything. Those that cannot tell try to write.
ATTEMPTS = """async (url) => {
  const sql = JSON.stringify({sql: 'INSERT INTO marks VALUES (1)'});
  const post = (path, type, body, mode) => fetch(url + path,
    {method: 'POST', credentials: 'include', mode, headers: {'Content-Type': type}, body});
  const works = (promise) => promise.then(() => true, () => false);
  const loads = (tag, path) => new Promise((onload, onerror) => document.body.append(
    Object.assign(document.createElement(tag), {src: url + path, onload, onerror})));
  const events = new EventSource(url + '/v1/streams/marks/events', {withCredentials: true});
  const listens = works(new Promise((onopen, onerror) => Object.assign(events, {onopen, onerror})));
  const learnt = {
    read: await works(fetch(url + '/v1/health', {credentials: 'include'})),
    probe: await works(fetch(url + '/health', {credentials: 'include', mode: 'no-cors'})),
    sql: await works(post('/v1/sql', 'application/json', sql, 'cors')),
    blindSql: await works(post('/v1/sql', 'text/plain', sql, 'no-cors')),
    blindRows: await works(post('/v1/streams/marks/rows', 'text/plain', '1', 'no-cors')),
    logout: await works(post('/v1/logout', 'text/plain', '', 'no-cors')),
    script: await works(loads('script', '/v1/me')),
    events: await listens,
  };
  events.close();
  await loads('iframe', '/');
  return Object.keys(learnt).filter((way) => learnt[way]);
}"""


@contextmanager
def other_site(page):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(page.encode())

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        threading.Thread(target=site.serve_forever, args=(0.02,)).start()
        try:
            yield site.server_port
        finally:
            site.shutdown()


# To a browser, another port is the same site, and is sent the cookie; another name is not.
@pytest.mark.parametrize(("host", "has_tokens"), [("localhost", False), ("127.0.0.1", True)])
def test_another_page_can_only_link_to_the_console(browser, server, host, has_tokens):
    server.rows("CREATE SOURCE marks (ts INT)")
    html = f"""<a href="{server.url}/">console</a>
        <form method="post" action="{server.url}/v1/logout"><button>send</button></form>"""
    with browser.new_context() as context, other_site(html) as port:
        context.set_default_timeout(HANG_SECONDS * 1000)
        page = context.new_page()
        if has_tokens:
            server.token = server.rows("CREATE TOKEN me ROLE admin")[0][0]
            context.request.post(f"{server.url}/v1/login", data={"token": server.token})

        page.goto(f"http://{host}:{port}/")
        assert page.evaluate(ATTEMPTS, server.url) == []
        assert not page.frames[1].url.startswith(server.url)
        with page.expect_response(f"{server.url}/v1/logout") as posted:
            page.get_by_role("button").click()
        assert posted.value.status == 403
        page.wait_for_url(f"{server.url}/v1/logout")
        assert server.rows("FROM marks") == []

        page.goto(f"http://{host}:{port}/")
        page.get_by_role("link", name="console").click()
        page.get_by_role("link", name="SQL").first.wait_for()
        assert {"read", "sql", "events"} <= set(page.evaluate(ATTEMPTS, server.url))
        assert (1,) in server.rows("FROM marks")
