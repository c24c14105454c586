"""An HTTP server on loopback that speaks /chat/completions, with a simulated LLM behind it."""

import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from samples import subject_of, topic_of


def completion(content, **choice):
    message = {"role": "assistant", "content": content}
    return 200, {
        "choices": [{"message": message, "finish_reason": "stop", **choice}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 5},
    }


def failure(status, message, **more):
    return status, {"error": {"message": message, **more}}


def prompt_of(request):
    return request["messages"][-1]["content"]


def records_of(request):
    """Each record's text by its id, if the request is a batch."""
    return dict(
        re.findall(r'^Record (\S+):\n(?:.+\n)*?Text: """(.*)"""$', prompt_of(request), re.M)
    )


def answering(answer):
    """A responder that gives `answer(text)`, a class and a confidence, for one text or a batch."""

    def entry(text):
        return dict(zip(("class", "confidence"), answer(text), strict=True))

    def respond(request):
        if records := records_of(request):
            entries = [{"id": name, **entry(text)} for name, text in records.items()]
            return completion(json.dumps({"answers": entries}))
        return completion(json.dumps(entry(subject_of(prompt_of(request)))))

    return respond


def answer_by_topic(request):
    topic = topic_of(prompt_of(request))
    return completion(json.dumps({"class": topic}) if "response_format" in request else topic)


class ChatServer(ThreadingHTTPServer):
    """Set `respond` to a function from a request's body to a status and a body."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.respond, self.requests, self.keys = answer_by_topic, [], set()
        self.paths, self.headers = set(), set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def prompts(self):
        return list(map(prompt_of, self.requests))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        try:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        except (ValueError, TypeError):
            return  # The client was killed as it wrote.
        self.server.requests.append(request)
        self.server.keys.add(self.headers["Authorization"])
        self.server.paths.add(self.path)
        self.server.headers.update(self.headers.values())
        status, body = self.server.respond(request)
        if status is None:
            return  # The connection drops.
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After-Ms", "1")
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass
