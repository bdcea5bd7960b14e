#include "commands/scripting/functions.h"

#include <fmt/core.h>

#include <set>
#include <vector>

#include "common/log.h"
#include "store/keyspace.h"

namespace mayfly {

// A library that does not load stays, with no functions, so that its source is not lost.
Functions::Functions(const Services& services)
    : services_{services},
      interpreter_{services.clock, services.random()},
      edition_{services.keyspace.libraries().edition()} {
  for (const std::string& source : services.keyspace.libraries().sources()) {
    auto library = LibraryLoad{services, LibraryLoad::Origin::accepted}.run(interpreter_, source);
    if (!library) {
      const auto name = library_name(source);
      const Error error = library.error();
      library = Library{name ? *name : sha1_hex(source), source};
      log::warning("The stored library '{}' does not load: {}", printable(library->name),
                   printable(error.message, 512));
    }
    insert(std::make_shared<Library>(std::move(*library)));
  }
}

bool Functions::outdated() const { return edition_ != services_.keyspace.libraries().edition(); }

Status Functions::add(std::span<const std::string> sources, Existing existing,
                      LibraryLoad::Origin origin) {
  ByName added;
  for (const std::string& source : sources) {
    const auto name = library_name(source);
    if (!name) return name.error();
    if (added.contains(*name) || (existing == Existing::keep && libraries_.contains(*name))) {
      return Error{fmt::format("ERR Library '{}' already exists", *name)};
    }
    auto library = LibraryLoad{services_, origin}.run(interpreter_, source);
    if (!library) return library.error();
    added[*name] = std::make_shared<Library>(std::move(*library));
  }

  ByName all = existing == Existing::drop ? ByName{} : libraries_;
  for (const auto& [name, library] : added) all[name] = library;
  std::set<std::string_view> names;
  for (const auto& [name, library] : all) {
    for (const auto& [key, function] : library->functions) {
      if (names.insert(key).second) continue;
      return Error{fmt::format("ERR Function {} already exists", function.name)};
    }
  }
  functions_.clear();
  libraries_.clear();
  for (const auto& [name, library] : all) insert(library);
  store_sources();
  return {};
}

Status Functions::remove(std::string_view library) {
  const auto found = libraries_.find(library);
  if (found == libraries_.end()) return Error{"ERR Library not found"};
  for (const auto& [key, function] : found->second->functions) functions_.erase(key);
  libraries_.erase(found);
  store_sources();
  return {};
}

const Routine* Functions::find(std::string_view name) const {
  const auto found = functions_.find(lower_case(name));
  return found == functions_.end() ? nullptr : found->second;
}

void Functions::insert(const std::shared_ptr<const Library>& library) {
  if (!libraries_.emplace(library->name, library).second) return;
  for (const auto& [key, function] : library->functions) functions_.emplace(key, &function);
}

void Functions::store_sources() {
  std::vector<std::string> sources;
  for (const auto& [name, library] : libraries_) sources.push_back(library->source);
  services_.keyspace.libraries().replace(std::move(sources));
  edition_ = services_.keyspace.libraries().edition();
}

}  // namespace mayfly
