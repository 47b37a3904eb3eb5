// Downloading, against a stand-in for huggingface.co on the loopback interface.
#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "engine/weights/hub.hpp"
#include "tests/support/small_network.hpp"

namespace sonoflow::testing {
namespace {

/// Serves one file under every model's name, behind a redirect, as the hub does.
class Hub {
 public:
  explicit Hub(const std::string& path) : content(read_file(path, UINTMAX_MAX)), hash_(sha256_of(path)) {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof(address);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    REQUIRE(
        (bind(socket_, generic, size) == 0 && listen(socket_, 8) == 0 && getsockname(socket_, generic, &size) == 0));
    url = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::jthread([this] {
      for (int client = accept(socket_, nullptr, nullptr); client >= 0; client = accept(socket_, nullptr, nullptr))
        serve(client);
    });
  }
  Hub(const Hub&) = delete;
  Hub& operator=(const Hub&) = delete;
  ~Hub() {
    shutdown(socket_, SHUT_RDWR);
    thread_.join();
    close(socket_);
  }

  std::string variables() const { return fmt::format("HF_HUB_OFFLINE=0 no_proxy=127.0.0.1 HF_ENDPOINT={}/", url); }

  std::string url;
  const std::string content;
  std::atomic<std::size_t> most_bytes = SIZE_MAX, bytes_sent = 0, requests = 0;
  std::atomic<bool> ranges = true, corrupt = false;

 private:
  std::string answer(const std::string& request) {
    if (request.find("/missing/") != std::string::npos) return "404 Not Found\r\nContent-Length: 0\r\n\r\n";
    if (request.find("/resolve/") != std::string::npos) {
      return fmt::format(
          "302 Found\r\nLocation: /blob\r\nX-Linked-ETag: \"{}\"\r\nX-Repo-Commit: {:a<40}\r\nContent-Length: "
          "0\r\n\r\n",
          hash_, "");
    }
    const std::size_t range = request.find("Range: bytes="),
                      first = ranges && range != std::string::npos ? std::stoul(request.substr(range + 13)) : 0;
    std::string body = request.starts_with("HEAD") ? "" : content.substr(first, most_bytes);
    if (corrupt && !body.empty()) body.back() = static_cast<char>(~body.back());
    bytes_sent += body.size();
    const std::string status = first > 0 ? fmt::format("206 Partial Content\r\nContent-Range: bytes {}-{}/{}", first,
                                                       content.size() - 1, content.size())
                                         : "200 OK";
    return fmt::format("{}\r\nETag: \"other\"\r\nContent-Length: {}\r\n\r\n{}", status, content.size() - first, body);
  }

  void serve(int client) {
    ++requests;
    std::string request;
    for (char c = 0; !request.ends_with("\r\n\r\n") && recv(client, &c, 1, 0) == 1;) request += c;
    const std::string response = "HTTP/1.0 " + answer(request);
    send(client, response.data(), response.size(), MSG_NOSIGNAL);
    close(client);
  }

  std::string hash_;
  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::jthread thread_;
};

struct Fixture {
  Workspace space;
  Hub hub{(write_small_network(space), space / "small.safetensors")};

  Fixture() {
    space.variables = hub.variables();
    space.write_scene("a.wav", {8000, 1, 1});
  }

  Outcome run(const std::string& weights) const {
    return space.sonoflow("run deep-spectrum a.wav --set network=small.toml --set image.size=50 --set cnn.weights=" +
                          weights);
  }
};

TEST_CASE("listed weights are downloaded once, unasked, and then serve offline") {
  Fixture fixture;
  const std::string expected = fixture.run("small.safetensors").out;
  CHECK(lines_of(expected).size() == 2);
  fixture.space.succeed("check deep-spectrum --set network=vgg19");
  CHECK(fixture.hub.requests == 0);
  CHECK(fixture.run("timm/vgg19.tv_in1k").out == expected);
  const std::size_t requests = fixture.hub.requests;
  fixture.space.variables += " HF_HUB_OFFLINE=1";
  CHECK(fixture.run("timm/vgg19.tv_in1k").out == expected);
  CHECK_CONTAINS(fixture.run("timm/resnet18.a1_in1k").err, "HF_HUB_OFFLINE forbids");
  CHECK(fixture.hub.requests == requests);
  CHECK(fixture.space.read(fmt::format(".hub/hub/models--timm--vgg19.tv_in1k/snapshots/{:a<40}/model.safetensors",
                                       "")) == fixture.hub.content);
}

TEST_CASE("other weights are downloaded only when asked for") {
  const Fixture fixture;
  const Outcome refused = fixture.run("someone/model");
  CHECK(refused.code == 1);
  CHECK_CONTAINS(refused.err, "run `sonoflow weights download someone/model`");
  CHECK(fixture.hub.requests == 0);
  fixture.space.succeed("weights download someone/model");
  CHECK(fixture.run("someone/model").code == 0);
  CHECK_CONTAINS(fixture.space.sonoflow("weights download missing/model").err, "404");
  CHECK(fixture.space.sonoflow("weights download ../up").code == 2);
}

TEST_CASE("a broken download does not count, and is resumed or, without ranges, repeated") {
  for (const bool ranges : {true, false}) {
    Fixture fixture;
    fixture.hub.ranges = ranges;
    fixture.hub.most_bytes = 1000;
    CHECK(fixture.space.sonoflow("weights download vgg19").code == 1);
    CHECK_CONTAINS(fixture.space.sonoflow("weights verify vgg19").err, "has not been downloaded");
    fixture.hub.most_bytes = SIZE_MAX;
    fixture.space.succeed("weights download vgg19");
    CHECK_CONTAINS(fixture.space.succeed("weights verify").out, "timm/vgg19.tv_in1k: intact");
    if (ranges) CHECK(fixture.hub.bytes_sent == fixture.hub.content.size());
  }
}

TEST_CASE("a file with the wrong hash is never used") {
  Fixture fixture;
  CHECK_CONTAINS(fixture.run("timm/vgg16.tv_in1k").err, "not 57b026918159");  // the listed hash outranks the server's
  fixture.hub.corrupt = true;
  CHECK_CONTAINS(fixture.space.sonoflow("weights download vgg19").err, "was removed");
  fixture.hub.corrupt = false;
  const std::string blob = lines_of(fixture.space.succeed("weights download vgg19").out).at(0);
  fixture.space.write(blob, "damaged");
  CHECK(fixture.space.sonoflow("weights verify").code == 1);
  fixture.space.succeed("weights download vgg19");
  fixture.space.succeed("weights verify vgg19");
}

TEST_CASE("a proxy is used") {
  Fixture fixture;
  const Hub proxy(fixture.space / "small.safetensors");
  fixture.space.variables += " no_proxy= NO_PROXY= http_proxy=" + proxy.url;
  fixture.space.succeed("weights download vgg19");
  CHECK((proxy.requests > 0 && fixture.hub.requests == 0));
}

}  // namespace
}  // namespace sonoflow::testing
