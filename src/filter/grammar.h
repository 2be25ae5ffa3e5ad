#pragma once

#include <tao/pegtl.hpp>

// The syntax of docs/filters.md. No rule that has an action is ever backtracked over.
namespace lemon::filter_grammar {

using namespace tao::pegtl;

using Input = memory_input<tracking_mode::lazy, eol::lf, const char*>;

// Matches wherever it is reached, which is always an error.
struct Expected : success {};
struct ExpectedFilter : Expected {
  static constexpr auto kWhat = "a filter, such as PrefixFilter('a')";
};
struct ExpectedArguments : Expected {
  static constexpr auto kWhat = "a ( after the filter's name";
};
struct ExpectedArgument : Expected {
  static constexpr auto kWhat = "an argument: text in single quotes, a number, true, false or an operator";
};
struct ExpectedComma : Expected {
  static constexpr auto kWhat = "a comma or a ) (within quotes, write a quote twice)";
};
struct ExpectedClose : Expected {
  static constexpr auto kWhat = "AND, OR or a )";
};
struct ExpectedEnd : Expected {
  static constexpr auto kWhat = "AND, OR or the end of the filter";
};

struct Spaces : star<space> {};

struct OpenQuote : one<'\''> {};
struct UnclosedQuote : success {};
struct Quoted : seq<OpenQuote, star<sor<not_one<'\''>, two<'\''>>>, sor<one<'\''>, UnclosedQuote>> {};
struct Unquoted : plus<not_at<sor<space, one<',', '(', ')', '\''>>>, any> {};
struct Argument : seq<sor<Quoted, Unquoted, ExpectedArgument>, Spaces> {};
struct Arguments : sor<at<one<')'>>, seq<Argument, star<one<','>, Spaces, Argument>>> {};
struct Name : seq<identifier> {};
struct CallEnd : one<')'> {};
struct Call
    : seq<Name, Spaces, sor<one<'('>, ExpectedArguments>, Spaces, Arguments, sor<CallEnd, ExpectedComma>> {};

struct And : keyword<'A', 'N', 'D'> {};
struct Or : keyword<'O', 'R'> {};
struct Modifier : sor<keyword<'S', 'K', 'I', 'P'>, keyword<'W', 'H', 'I', 'L', 'E'>> {};

struct Union;
struct Factor;
struct Open : one<'('> {};
struct Group : seq<Open, Union, sor<one<')'>, ExpectedClose>> {};
struct Modified : seq<Modifier, Factor> {};
struct Factor : seq<Spaces, sor<Group, Modified, seq<not_at<sor<And, Or>>, Call>, ExpectedFilter>, Spaces> {};
struct ListStart : success {};
struct Intersection : seq<ListStart, list<Factor, And>> {};
struct Union : seq<ListStart, list<Intersection, Or>> {};

struct WholeFilter : seq<Union, sor<eof, ExpectedEnd>> {};

}  // namespace lemon::filter_grammar
