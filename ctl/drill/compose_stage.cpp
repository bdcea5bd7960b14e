// A stage of the containers that docker-compose.yml started. It needs only `docker`.

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <sstream>
#include <tuple>

#include "common/text.h"
#include "ctl/cli/interrupt.h"
#include "ctl/drill/stage.h"
#include "ctl/local/local_group.h"

namespace mayfly::ctl::drill {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr const char* kOutsidePort = "6380/tcp";
constexpr const char* kPrimaryPort = "6381/tcp";
constexpr Milliseconds kDockerPatience = 120s;

class ComposeStage final : public Stage {
 public:
  explicit ComposeStage(fs::path folder) : folder_{std::move(folder)} {}

  // The folder stays if it holds the snapshot of a restore that did not finish.
  ~ComposeStage() override {
    for (const auto& [node, repair] : std::map{repairs_}) std::ignore = apply(repair, node);
    std::error_code ignored;
    fs::remove(folder_, ignored);
  }

  Status find(const std::string& project, const Access& access) {
    const auto listed = docker(
        {"ps", "--filter=label=mayfly.member", "--filter=label=com.docker.compose.oneoff=False",
         "--filter=label=com.docker.compose.project=" + project,
         R"(--format={{.Label "com.docker.compose.service"}} {{.ID}} {{.Image}} {{.Networks}})"});
    if (!listed) return listed.error();
    std::istringstream rows{*listed};
    for (Container row; rows >> row.service >> row.id >> row.image >> row.network;) {
      containers_.push_back(row);
    }
    if (containers_.size() < 3) {
      return Error{
          fmt::format("the compose project '{}' has {} of a group's 3 members running: "
                      "run `docker compose up -d`, or name it with --project",
                      printable(project), containers_.size())};
    }
    std::ranges::sort(containers_, {}, &Container::service);
    for (const Container& container : containers_) {
      const auto target = published(container, kOutsidePort, access);
      if (!target) return target.error();
      nodes_.push_back({container.service, *target});
      // An older compose file does not publish this one.
      if (const auto relayed = published(container, kPrimaryPort, access)) {
        nodes_.back().primary_port = relayed->address.port;
      }
    }
    island_ = fmt::format("{}-{}", project, lower_case(folder_.filename().string()));
    return {};
  }

  const std::vector<Node>& nodes() const override { return nodes_; }
  fs::path folder() const override { return folder_; }

  Status apply(Action action, std::size_t node) override {
    const Container& it = containers_[node];
    const auto fault = [&](Action repair, const std::vector<Words>& commands) {
      repairs_[node] = repair;
      return run(commands);
    };
    if (const auto due = repairs_.find(node); due != repairs_.end() && due->second == action) {
      repairs_.erase(due);
    }
    switch (action) {
      case Action::kill:
        return fault(Action::start, {{"kill", it.id}});
      case Action::stop:
        return fault(Action::start, {{"stop", it.id}});
      case Action::start:
        return run({{"start", it.id}});
      case Action::freeze:
        return fault(Action::thaw, {{"pause", it.id}});
      case Action::thaw:
        return run({{"unpause", it.id}});
      case Action::isolate:  // A network of its own keeps its published ports working.
        return fault(Action::rejoin, {{"network", "create", island_},
                                      {"network", "connect", island_, it.id},
                                      {"network", "disconnect", it.network, it.id}});
      case Action::rejoin:
        return run({{"network", "connect", "--alias", it.service, it.network, it.id},
                    {"network", "disconnect", island_, it.id},
                    {"network", "rm", island_}});
      case Action::wipe:
        break;
    }
    // Settings and users stay, or the member would come back with a password that was rotated away.
    return run(
        {{"run", "--rm", "--network=none", "--volumes-from", it.id, it.image, "find", "/data",
          "-mindepth", "1", "!", "-regex", R"(/data/\(mayfly\.conf.*\|[^/]*\.acl\))", "-delete"}});
  }

  std::string log(std::size_t node) override {
    const auto text =
        docker({"logs", "--tail", std::to_string(kLogLinesKept), containers_[node].id});
    return text ? *text : text.error().message;
  }

 private:
  struct Container {
    std::string service;
    std::string id;
    std::string image;
    std::string network;
  };

  Result<Target> published(const Container& container, const char* port, const Access& access) {
    const auto addresses = docker({"port", container.id, port});
    if (!addresses) return addresses.error();
    return Target::parse(addresses->substr(0, addresses->find('\n')), access);
  }

  Status run(const std::vector<Words>& commands) {
    for (const Words& command : commands) {
      if (const auto done = docker(command); !done) return done.error();
    }
    return {};
  }

  // Runs `docker`, and returns its output.
  Result<std::string> docker(Words command) {
    const fs::path file = folder_ / "docker.log";
    command.insert(command.begin(), "docker");
    auto process = Process::start(command, file);
    if (!process) return process.error();
    const bool ended = process->wait(kDockerPatience);
    std::ostringstream output;
    output << std::ifstream{file}.rdbuf();
    std::error_code ignored;
    fs::remove(file, ignored);
    if (ended && process->exit_code() == 0) return output.str();
    const std::string text = output.str();
    return Error{fmt::format("`docker {}` {}: {}", command[1], ended ? "failed" : "timed out",
                             printable(text.substr(0, text.find('\n')), 500))};
  }

  fs::path folder_;
  std::vector<Container> containers_;
  std::vector<Node> nodes_;
  std::string island_;
  std::map<std::size_t, Action> repairs_;  // What would undo each node's fault.
};

}  // namespace

Result<std::unique_ptr<Stage>> compose_stage(const std::string& project, const Access& access) {
  catch_interrupts();
  const auto folder = make_temporary_folder();
  if (!folder) return folder.error();
  auto stage = std::make_unique<ComposeStage>(*folder);
  if (const Status found = stage->find(project, access); !found) return found.error();
  return std::unique_ptr<Stage>{std::move(stage)};
}

}  // namespace mayfly::ctl::drill
