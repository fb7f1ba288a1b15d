"""Makes an Attach call for each list of messages in the input, and prints how each has ended."""

import json
import sys

import grpc

options = [("grpc.enable_http_proxy", 0)]
with grpc.insecure_channel(sys.argv[1], options) as channel:
    attach = channel.stream_stream("/opscope.relay.wire.Debugger/Attach")
    for messages in json.load(sys.stdin):
        call = attach(map(bytes.fromhex, messages), timeout=100)
        print(call.code().name, call.details())
