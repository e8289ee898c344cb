// Which object controls which, as a RayJob does its RayCluster, so that a workload is counted once.
#pragma once

#include <map>
#include <vector>

#include "cli/input/subject.h"

namespace cudagate::cli {

class Families {
 public:
  void Note(const Json& object);

  // Those of `templates` for which neither one of `subjects` nor another object of their family stands.
  std::vector<Subject> Unrepresented(std::vector<Subject> templates, const std::vector<Subject>& subjects) const;

 private:
  // The subject's own object, and then each owner in turn.
  std::vector<Strings> LineOf(const Subject& subject) const;

  std::map<Strings, Strings> owners_;  // Each is a namespace, a kind and a name.
};

}  // namespace cudagate::cli
