// The methods of strings, ints, sequences and dictionaries. A running program's host adds the less common ones.

#include <llvm/ADT/StringExtras.h>

#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/formatting.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/operators.h"
#include "frontend/interpreter/program.h"

namespace weft::frontend {
namespace {

// A method gets its object as the first argument.
llvm::StringRef text_at(const Call& call, size_t position) { return to_text(call, call.required(position, "text")); }
Sequence& self_sequence(const Call& call) { return *call.values[0].as<Sequence>(); }
Dictionary& self_dictionary(const Call& call) { return *call.values[0].as<Dictionary>(); }

Object join(const Call& call, std::string_view separator, const Objects& pieces) {
    std::string joined;
    for (const Object& piece : pieces) {
        call.session.consume_steps(call.at, (separator.size() + to_text(call, piece).size()) / sizeof(Object));
        joined.append(&piece == pieces.data() ? "" : separator).append(to_text(call, piece));
    }
    return call.session.string(call.at, joined);
}

/// At most as often as the argument at `limit` says.
Objects split(const Call& call, size_t limit) {
    llvm::SmallVector<llvm::StringRef> found;
    if (call.values.size() == 1 || (call.values.size() == 2 && call.values[1].is_none())) {
        llvm::SplitString(text_at(call, 0), found);
    } else if (text_at(call, 1).empty()) {
        fail(call.at, "the separator is empty");
    } else {
        const int64_t max_count = limit < call.values.size() ? to_integer(call, call.values[limit]) : -1;
        text_at(call, 0).split(found, text_at(call, 1), std::clamp<int64_t>(max_count, -1, INT_MAX));
    }
    Objects pieces;
    for (const llvm::StringRef piece : found) {
        call.session.consume_steps(call.at, 1 + piece.size() / sizeof(Object));
        pieces.emplace_back(std::string_view(piece)).owner = call.values[0].owner;
    }
    return pieces;
}

template <bool strips_left, bool strips_right>
Object strip(const Call& call) {
    const llvm::StringRef characters = call.values.size() > 1 ? text_at(call, 1) : " \t\n\v\f\r";
    const llvm::StringRef text = strips_left ? text_at(call, 0).ltrim(characters) : text_at(call, 0);
    return call.session.string(call.at, strips_right ? text.rtrim(characters) : text);
}

/// The argument is a string or a tuple of them.
template <bool is_prefix>
Object has_affix(const Call& call) {
    const Object& given = call.required(1, "affix");
    return llvm::any_of(given.as<Sequence>() ? items(call, given) : Objects{given}, [&](const Object& affix) {
        return is_prefix ? text_at(call, 0).starts_with(to_text(call, affix))
                         : text_at(call, 0).ends_with(to_text(call, affix));
    });
}

constexpr LibraryEntry string_methods[] = {
    {"format", LibraryEntry::any_number,
     [](const Call& call) { return call.session.string(call.at, format_fields(call)); }},
    {"lower", 1, [](const Call& call) { return call.session.string(call.at, text_at(call, 0).lower()); }},
    {"upper", 1, [](const Call& call) { return call.session.string(call.at, text_at(call, 0).upper()); }},
    {"strip", 2, strip<true, true>},
    {"lstrip", 2, strip<true, false>},
    {"rstrip", 2, strip<false, true>},
    {"startswith", 2, has_affix<true>},
    {"endswith", 2, has_affix<false>},
    {"join", 2, [](const Call& call) { return join(call, text_at(call, 0), items(call, call.required(1, "items"))); }},
    {"split", 3, [](const Call& call) { return new_sequence(call, Sequence::Kind::List, split(call, 2)); }},
    {"replace", 4, [](const Call& call) { return join(call, text_at(call, 2), split(call, 3)); }},
};

constexpr LibraryEntry integer_methods[] = {
    {"bit_length", 1,
     [](const Call& call) -> Object { return Integer(call.values[0].as<Integer>()->bits().abs().getActiveBits()); }},
};

constexpr LibraryEntry sequence_methods[] = {
    {"index", 2,
     [](const Call& call) -> Object {
         const Objects values = self_sequence(call).values;
         for (size_t n = 0; n < values.size(); ++n) {
             if (equal(call, values[n], call.required(1, "value"))) return Integer(static_cast<int64_t>(n));
         }
         raise_error(call.at, "ValueError", "the value is not in the sequence");
     }},
};

/// The items of the list that a method is about to change.
Objects& get_mutable_items(const Call& call) { return self_sequence(call).get_mutable_values(call); }

constexpr LibraryEntry set_methods[] = {
    {"add", 2,
     [](const Call& call) {
         Sequence& set = self_sequence(call);
         if (set.contains(call, call.required(1, "item"))) return Object();
         call.session.save(set.values);
         set.values.push_back(call.values[1]);
         return Object();
     }},
};

constexpr LibraryEntry list_methods[] = {
    {"append", 2,
     [](const Call& call) {
         get_mutable_items(call).push_back(call.required(1, "item"));
         return Object();
     }},
    {"extend", 2,
     [](const Call& call) {
         const Objects added = items(call, call.required(1, "items"));
         llvm::append_range(get_mutable_items(call), added);
         return Object();
     }},
    {"insert", 3,
     [](const Call& call) {
         Objects& values = get_mutable_items(call);
         const int64_t index = to_integer(call, call.required(1, "index")), count = std::ssize(values);
         call.session.consume_steps(call.at, values.size() / 16);
         values.insert(values.begin() + std::clamp<int64_t>(index < 0 ? index + count : index, 0, count),
                       call.required(2, "item"));
         return Object();
     }},
    {"pop", 2,
     [](const Call& call) {
         Objects& values = get_mutable_items(call);
         const size_t index = position(call, call.values.size() == 2 ? call.values[1] : Integer(-1), values.size());
         call.session.consume_steps(call.at, (values.size() - index) / 16);
         const Object removed = values[index];
         values.erase(values.begin() + index);
         return require_valid(removed);
     }},
};

constexpr LibraryEntry dictionary_methods[] = {
    {"keys", 1, [](const Call& call) { return new_tuple(call, self_dictionary(call).keys()); }},
    {"values", 1, [](const Call& call) { return new_tuple(call, self_dictionary(call).values()); }},
    {"items", 1,
     [](const Call& call) {
         Objects pairs;
         for (const auto& [key, value] : llvm::zip(self_dictionary(call).keys(), self_dictionary(call).values())) {
             pairs.push_back(new_tuple(call, {key, value}));
         }
         return new_tuple(call, std::move(pairs));
     }},
    {"get", 3,
     [](const Call& call) {
         const Object* found = self_dictionary(call).find(call, call.required(1, "key"));
         return found ? require_valid(*found) : call.values.size() > 2 ? call.values[2] : Object();
     }},
    {"setdefault", 3,
     [](const Call& call) {
         Dictionary& dictionary = self_dictionary(call);
         if (!dictionary.find(call, call.required(1, "key")))
             dictionary.set(call, call.values[1], call.values.size() > 2 ? call.values[2] : Object());
         return subscript(call, dictionary, call.values[1]);
     }},
    {"update", 2,
     [](const Call& call) {
         self_dictionary(call).update(call, call.required(1, "other"));
         return Object();
     }},
};

/// The host defines the method `name` of the type `list` as `_list_name` in the module `builtins`.
std::optional<Object> find_host_method(const EvalContext& here, const Object& self, std::string_view name) {
    const std::string member = fmt::format("_{}_{}", get_builtin_type_name(self), name);
    return here.session.program->find_member(here, "builtins", member).transform([&](const Object& function) {
        return Object(here.session.make<Partial>(function, Objects{self}));
    });
}

}  // namespace

std::optional<Object> method_of(const EvalContext& here, const Object& self, std::string_view name) {
    const LibraryEntry* entry = nullptr;
    if (self.as<std::string_view>()) entry = find_entry(string_methods, name);
    if (self.as<Integer>()) entry = find_entry(integer_methods, name);
    if (self.as<Dictionary>()) entry = find_entry(dictionary_methods, name);
    if (const Sequence* sequence = self.as<Sequence>()) {
        entry = find_entry(sequence_methods, name);
        if (!entry && sequence->kind == Sequence::Kind::List) entry = find_entry(list_methods, name);
        if (!entry && sequence->kind == Sequence::Kind::Set) entry = find_entry(set_methods, name);
    }
    if (!entry && here.session.program) return find_host_method(here, self, name);
    if (!entry) return std::nullopt;
    return Object(here.session.make<Partial>(here.session.make<LibraryFunction>(*entry), Objects{self}));
}

}  // namespace weft::frontend
