// Downloading, against a stand-in for huggingface.co on the loopback interface.
#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <mutex>
#include <thread>

#include "engine/support/environment.hpp"
#include "engine/weights/pretrained.hpp"
#include "engine/weights/sha256.hpp"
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

  std::string variables() const {
    return fmt::format(
        "HF_HUB_OFFLINE=0 HF_TOKEN= HUGGING_FACE_HUB_TOKEN= HF_TOKEN_PATH= HF_HUB_DISABLE_IMPLICIT_TOKEN= "
        "HUGGINGFACE_HUB_CACHE= no_proxy=127.0.0.1 HF_ENDPOINT={}/",
        url);
  }

  /// The next requests get these statuses and headers, in turn. An empty one drops the connection.
  void fail_with(std::vector<std::string> answers) {
    const std::scoped_lock lock(mutex_);
    failures_ = std::move(answers);
  }
  void redirect_to(const Hub& storage) {
    const std::scoped_lock lock(mutex_);
    storage_url_ = storage.url;
  }

  std::string url;
  const std::string content;
  std::atomic<int> breaks = 0;  // how many of the next downloads stop after 1000 bytes
  std::atomic<std::size_t> bytes_sent = 0, requests = 0, requests_with_token = 0;
  std::atomic<bool> ranges = true, corrupt = false;

 private:
  std::string answer(const std::string& request) {
    const std::scoped_lock lock(mutex_);
    const bool has_token = request.find("Authorization: Bearer secret\r\n") != std::string::npos;
    requests_with_token += has_token ? 1 : 0;
    if (!failures_.empty()) {
      const std::string failure = failures_.front();
      failures_.erase(failures_.begin());
      return failure.empty() ? "" : failure + "\r\nContent-Length: 4\r\n\r\nbusy";
    }
    if (request.find("/gated/") != std::string::npos && !has_token) return "401 Unauthorized\r\n\r\n";
    if (request.find("/missing/") != std::string::npos) return "404 Not Found\r\nContent-Length: 0\r\n\r\n";
    if (request.find("/resolve/") != std::string::npos) {
      return fmt::format(
          "302 Found\r\nLocation: {}/blob\r\nX-Linked-ETag: \"{}\"\r\nX-Repo-Commit: {:a<40}\r\nContent-Length: "
          "0\r\n\r\n",
          storage_url_, hash_, "");
    }
    const std::size_t range = request.find("Range: bytes="),
                      first = ranges && range != std::string::npos ? std::stoul(request.substr(range + 13)) : 0;
    std::string body = request.starts_with("HEAD") ? "" : content.substr(first, breaks-- > 0 ? 1000 : SIZE_MAX);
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
    std::string response = answer(request);
    if (!response.empty()) response.insert(0, "HTTP/1.0 ");
    send(client, response.data(), response.size(), MSG_NOSIGNAL);
    close(client);
  }

  std::string hash_, storage_url_;
  std::vector<std::string> failures_;
  std::mutex mutex_;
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

  const std::string sha256 = sha256_of(space / "small.safetensors");
  const std::string revision = std::string(40, 'a');
  const std::string folder = ".hub/hub/models--timm--vgg19.tv_in1k/";
  const std::string snapshot = folder + "snapshots/" + revision + "/model.safetensors";
  const std::string store_name = std::string(64, 'e');
  const std::string shared_blob = ".hub/hub/blobs/ee/" + store_name;

  void link(const std::string& path, const std::string& target) const {
    make_folder_of(space / path);
    fs::create_symlink(target, space / path);
  }

  /// As huggingface_hub 2.9 leaves it by default.
  void fill_shared_store() const {
    space.write(shared_blob, hub.content);
    link(folder + "blobs/" + sha256, "../../blobs/ee/" + store_name);
    link(snapshot, "../../blobs/" + sha256);
    space.write(folder + "refs/main", revision);
  }

  /// Zeroes some values in place, and sets the file's time back.
  void damage(const std::string& path) const {
    const fs::file_time_type time = fs::last_write_time(space / path);
    std::fstream(space / path, std::ios::in | std::ios::out).seekp(-900, std::ios::end) << std::string(900, '\0');
    fs::last_write_time(space / path, time);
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

TEST_CASE("a broken download is resumed or, without ranges, repeated") {
  for (const bool ranges : {true, false}) {
    Fixture fixture;
    fixture.hub.ranges = ranges;
    fixture.hub.breaks = ranges ? 8 : 1;
    fixture.space.succeed("weights download vgg19");
    CHECK_CONTAINS(fixture.space.succeed("weights verify").out, "timm/vgg19.tv_in1k: intact");
    if (ranges) CHECK(fixture.hub.bytes_sent == fixture.hub.content.size());
  }
}

TEST_CASE("what a killed download left does not count, and is resumed") {
  const Fixture fixture;
  fixture.space.write(fixture.folder + "blobs/" + fixture.sha256 + ".sonoflow-partial",
                      fixture.hub.content.substr(0, 1000));
  CHECK_CONTAINS(fixture.space.sonoflow("weights verify vgg19").err, "has not been downloaded");
  fixture.space.succeed("weights download vgg19");
  CHECK(fixture.hub.bytes_sent == fixture.hub.content.size() - 1000);
}

TEST_CASE("a busy server is asked again, but not for ever") {
  Fixture fixture;
  const std::string busy = "429 Too Many Requests\r\nRetry-After: 0";
  fixture.hub.fail_with(std::vector(6, busy));
  CHECK_CONTAINS(fixture.space.sonoflow("weights download vgg19").err, "gave up after 6 attempts");
  for (const std::string header : {"Retry-After: 3600", "RateLimit: \"resolvers\";r=0;t=3600"}) {
    fixture.hub.fail_with({"429 Too Many Requests\r\n" + header});
    CHECK_CONTAINS(fixture.space.sonoflow("weights download vgg19").err, "try again in 3600 s");
  }
  CHECK(fixture.hub.requests == 8);

  Hub storage(fixture.space / "small.safetensors");
  fixture.hub.redirect_to(storage);
  fixture.hub.fail_with({"", busy});
  storage.fail_with({"200 OK", "503 Service Unavailable", busy});  // the first answers the request for headers
  fixture.space.succeed("weights download vgg19");
  CHECK(fixture.space.read(fixture.snapshot) == fixture.hub.content);
}

TEST_CASE("the token goes to the hub, and not to where it redirects") {
  Fixture fixture;
  const Hub storage(fixture.space / "small.safetensors");
  fixture.hub.redirect_to(storage);
  CHECK_CONTAINS(fixture.space.sonoflow("weights download gated/one").err, "needs HF_TOKEN");
  fixture.space.write(".hub/token", "secret\n");
  fixture.space.succeed("weights download gated/one");
  fixture.space.write(".hub/token", "outranked");
  fixture.space.variables += " HF_TOKEN=secret";
  fixture.space.succeed("weights download gated/two");
  CHECK(fixture.hub.requests_with_token == 4);
  CHECK((storage.requests == 4 && storage.requests_with_token == 0));
}

TEST_CASE("weights in the shared store go by their content, and the store is never altered") {
  const Fixture fixture;
  fixture.fill_shared_store();
  const std::string expected = fixture.run("small.safetensors").out;
  CHECK(fixture.run("vgg19").out == expected);
  CHECK_CONTAINS(fixture.space.succeed("weights verify").out, "intact");
  fixture.space.succeed("weights download vgg19");
  CHECK(fixture.hub.requests == 0);

  fixture.damage(fixture.shared_blob);
  const std::string damaged = fixture.space.read(fixture.shared_blob);
  CHECK_CONTAINS(fixture.run("vgg19").err, "are damaged");
  CHECK_CONTAINS(fixture.space.succeed("weights").out, "damaged");
  fixture.space.succeed("weights download vgg19");
  CHECK(fixture.run("vgg19").out == expected);
  CHECK(fixture.space.read(fixture.shared_blob) == damaged);
}

TEST_CASE("a model pins the content's hash, and one that holds the shared store's name still opens") {
  const Fixture fixture;
  fixture.fill_shared_store();
  const std::string before = environment("HF_HUB_CACHE");
  setenv("HF_HUB_CACHE", fs::path(fixture.space / ".hub/hub").c_str(), 1);
  const PretrainedFile file = find_pretrained("vgg19", ".");
  setenv("HF_HUB_CACHE", before.c_str(), 1);
  CHECK(file.sha256 == fixture.sha256);
  CHECK((file.matches_pin(fixture.sha256) && file.matches_pin(fixture.store_name)));
  CHECK(!file.matches_pin(std::string(64, 'f')));
}

TEST_CASE("a remembered hash does not outlast a change to the file") {
  const Fixture fixture;
  fixture.fill_shared_store();
  std::this_thread::sleep_for(std::chrono::seconds(3));  // the hash of a newer file is not remembered
  CHECK(fixture.run("vgg19").code == 0);
  CHECK(!fs::is_empty(fixture.space / ".cache/sha256"));
  fixture.damage(fixture.shared_blob);
  CHECK_CONTAINS(fixture.run("vgg19").err, "are damaged");
}

TEST_CASE("a cache without links is used, checked and repaired") {
  const Fixture fixture;
  fixture.space.write(fixture.snapshot, fixture.hub.content);
  fixture.space.write(fixture.folder + "refs/main", fixture.revision);
  CHECK(fixture.run("vgg19").out == fixture.run("small.safetensors").out);
  CHECK(fixture.hub.requests == 0);
  fixture.space.succeed("weights verify vgg19");
  fixture.damage(fixture.snapshot);
  CHECK_CONTAINS(fixture.run("vgg19").err, "are damaged");
  CHECK_CONTAINS(fixture.space.sonoflow("weights verify vgg19").err, "is damaged");
  fixture.space.succeed("weights download vgg19");
  CHECK(fixture.space.read(fixture.snapshot) == fixture.hub.content);
}

TEST_CASE("a download needs no lock") {
  const Fixture fixture;
  fs::create_directories(fixture.space / (fixture.folder + "blobs/" + fixture.sha256 + ".sonoflow-lock"));
  fixture.space.succeed("weights download vgg19");
  CHECK(fixture.space.read(fixture.snapshot) == fixture.hub.content);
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
