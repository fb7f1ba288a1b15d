#include "tools/server/http.h"

#include <httplib.h>

#include "absl/strings/ascii.h"

namespace opscope::server {
namespace {

// An idle connection holds a thread, and a browser keeps six.
constexpr size_t kThreads = 32;
constexpr size_t kMaxBodyBytes = 1 << 20;

HttpRequest Convert(const httplib::Request& from) {
  HttpRequest to = {from.method, from.target, from.path, {from.params.begin(), from.params.end()}};
  for (const auto& [name, value] : from.headers) {
    std::string& joined = to.headers[absl::AsciiStrToLower(name)];
    joined += (joined.empty() ? "" : ", ") + value;
  }
  to.body = from.body;
  return to;
}

void Convert(HttpResponse from, httplib::Response& to) {
  to.status = from.status;
  for (const auto& [name, value] : from.headers) to.set_header(name, value);
  if (from.body.empty()) return;
  // Given the body itself, the library would compress it with Brotli's slowest setting.
  const auto body = std::make_shared<const std::string>(std::move(from.body));
  to.set_content_provider(
      body->size(), from.type, [body](size_t offset, size_t, httplib::DataSink& sink) {
        return offset < body->size() && sink.write(body->data() + offset, body->size() - offset);
      });
}

}  // namespace

std::string HttpRequest::Header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpServer::HttpServer() : server_(std::make_unique<httplib::Server>()) {
  server_->new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  server_->set_tcp_nodelay(true);
  server_->set_keep_alive_max_count(1000);
  server_->set_payload_max_length(kMaxBodyBytes);
  // The library's own choice, SO_REUSEPORT, lets two servers share a port and each other's
  // visitors.
  server_->set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
}

HttpServer::~HttpServer() = default;

int HttpServer::Bind(const std::string& host, int port) {
  errno = 0;
  if (port == 0) return std::max(0, server_->bind_to_any_port(host));
  return server_->bind_to_port(host, port) ? port : 0;
}

void HttpServer::Serve(const Handler& handler) {
  const auto answer = [&](const httplib::Request& request, httplib::Response& response) {
    // Answers are always whole. The library would cut them, without checking the ranges.
    const_cast<httplib::Request&>(request).ranges.clear();
    Convert(handler(Convert(request)), response);
  };
  // Before routing, whose regular expressions recurse on a long path. Only a POST's body is read.
  server_->set_pre_routing_handler(
      [&](const httplib::Request& request, httplib::Response& response) {
        if (request.method == "POST" && request.path.size() < 256)
          return httplib::Server::HandlerResponse::Unhandled;
        answer(request, response);
        return httplib::Server::HandlerResponse::Handled;
      });
  server_->Post(".*", answer);
  server_->listen_after_bind();
}

}  // namespace opscope::server
