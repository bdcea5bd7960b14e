// The parts of the basic family, each a file of handlers beside their rows.
#pragma once

#include <cstdint>
#include <string_view>

#include "commands/call.h"
#include "commands/command_table.h"
#include "common/event.h"

namespace mayfly::basic {

void add_set_commands(CommandTable& table);
void add_string_commands(CommandTable& table);
void add_counter_commands(CommandTable& table);
void add_increx_command(CommandTable& table);
void add_comparison_commands(CommandTable& table);
void add_lcs_command(CommandTable& table);
void add_bit_commands(CommandTable& table);
void add_bitfield_commands(CommandTable& table);
void add_hyperloglog_commands(CommandTable& table);
void add_hyperloglog_diagnostics(CommandTable& table);
void add_key_commands(CommandTable& table);
void add_expire_commands(CommandTable& table);
void add_object_commands(CommandTable& table);
void add_dump_commands(CommandTable& table);
void add_database_commands(CommandTable& table);
void add_lolwut_command(CommandTable& table);
void add_introspection_commands(CommandTable& table);

constexpr Event string_event(std::string_view name) { return {EventClass::string, name}; }
constexpr Event generic_event(std::string_view name) { return {EventClass::generic, name}; }

// Whether any of the arguments is this word, in any letter case.
bool has_word(Args args, std::string_view word);

// The most bytes that this command may give a string.
std::uint64_t longest_string(const Call& call);

// A value that arrives whole, by RENAME, COPY or RESTORE, makes a new key even where there was one.
// Call this before storing it, because Redis announces `new` before the command's own event.
void announce_if_replacing(const DbView& db, std::string_view key);

}  // namespace mayfly::basic
