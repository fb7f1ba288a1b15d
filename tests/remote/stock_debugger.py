"""TensorFlow's own servicer on loopback. Its handler tells a test of each call, and obeys it.

For each line of input, `SOCKET POLICY`, a forked copy serves, so TensorFlow is imported only once.
The policy says which tensors get a reply: `every` one, or those in the servicer's `breakpoints`.
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Client

import grpc
from tensorflow.core.debug.debug_service_pb2 import EventReply
from tensorflow.python.debug.lib import debug_data, debug_service_pb2_grpc, grpc_debug_server


def frames(code_def, strings):
    return [
        (strings[t.file_id], t.lineno, strings[t.function_id], strings[t.line_id])
        for t in code_def.traces
    ]


def serve(test, policy):
    def consult(*news):
        test.send(news)
        for node, slot, state in test.recv():
            if state == "off":
                servicer.request_unwatch(node, slot, "DebugIdentity")
            else:
                servicer.request_watch(node, slot, "DebugIdentity", breakpoint=state == "break")

    class Handler(grpc_debug_server.EventListenerBaseStreamHandler):
        def on_core_metadata_event(self, event):
            consult("start", json.loads(event.log_message.message))

        def on_value_event(self, event):
            value = event.summary.value[0]
            node, slot, debug_op = value.node_name.split(":")
            array = debug_data.load_tensor_from_event(event)
            content = array.item() if array.dtype == object else array.tobytes()
            consult("tensor", f"{node}:{slot}", (str(array.dtype), array.shape, content))
            if policy == "every" or (node, int(slot), debug_op) in servicer.breakpoints:
                return EventReply()
            return None

    class Servicer(grpc_debug_server.EventListenerBaseServicer):
        def SendSourceFiles(self, request, context):
            for file in request.source_files:
                test.send(("source", file.file_path, list(file.lines)))
            return EventReply()

        def SendTracebacks(self, request, context):
            log = request.graph_traceback
            by_node = {e.name: frames(e.code_def, log.id_to_string) for e in log.log_entries}
            origin = frames(request.origin_stack, request.origin_id_to_string)
            test.send(("traceback", request.call_key, origin, by_node))
            return EventReply()

    servicer = Servicer(0, Handler)
    server = grpc.server(ThreadPoolExecutor(4))
    debug_service_pb2_grpc.add_EventListenerServicer_to_server(servicer, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    test.send((os.getpid(), port))
    server.wait_for_termination()


for request in sys.stdin:
    if os.fork() == 0:
        path, policy = request.split()
        serve(Client(path), policy)
