// Choosing cases and systems by the names on the command line.
#ifndef BENCH_SELECT_HPP
#define BENCH_SELECT_HPP

#include "case.hpp"

namespace bench {

// The names that a list of cases answers to.
struct Vocabulary {
    Names groups;
    Names workloads;
    Names scenarios;
    Names systems;
};

Vocabulary vocabulary_of(const std::vector<Case> &cases);
bool knows(const Vocabulary &vocabulary, const std::string &name);

// Names of one kind are alternatives, and a kind with none named is not narrowed. A group stands
// for its workloads, and for its systems in those. In the result, each case's `systems` are those
// to run.
std::vector<Case> select_cases(const std::vector<Case> &cases, const Names &names);

} // namespace bench

#endif
