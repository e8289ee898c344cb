// What repairs leave in a pod. It is read back, so that every stage judges the pod as it will run without asking for
// the donor again.
#pragma once

#include <string>

#include "base/json.h"
#include "compat/inputs/container.h"

namespace cudagate::policy {

inline constexpr char kRepairedKey[] = "cudagate.io/repaired";
inline constexpr char kRepairRecordKey[] = "cudagate.io/repair-record";

// The kinds of repair, as the record and the counter name them.
inline constexpr char kCompatRepair[] = "compat";
inline constexpr char kSettingsRepair[] = "settings";
inline constexpr char kAlternativeRepair[] = "alternative";

// The members of the record. Each but the first is a map by the name of a container.
inline constexpr char kRecordedKinds[] = "repairs";
inline constexpr char kRecordedLibcudas[] = "libcuda";
inline constexpr char kRecordedImages[] = "replacedImages";
inline constexpr char kRecordedVariables[] = "lateVariables";

// The names of the volume and of the init container that fills it, and where the volume is mounted.
inline constexpr char kCompatName[] = "cudagate-compat";
inline constexpr char kCompatMount[] = "/cudagate";
inline constexpr char kDonorMount[] = "/cudagate-donor";

// A held pod's variables cannot be changed, but it can name an optional ConfigMap that is made later.
inline constexpr char kLateVariablesPrefix[] = "cudagate-repair-";
bool HasLateVariables(const Json& container);

inline constexpr char kLibraryPath[] = "LD_LIBRARY_PATH";
// The new name of a pod's own library path, if its value comes from elsewhere.
inline constexpr char kOwnLibraryPath[] = "CUDAGATE_OWN_LD_LIBRARY_PATH";

struct PodMarks {
  // `annotations` are our own on `pod`.
  static PodMarks Read(const Json& pod, const StringMap& annotations, Strings& warnings);

  // Those of the repairs that it has had.
  Strings Kinds() const;
  // What follows the diagnosis of a crash. Empty unless it has been repaired.
  std::string RemarkOnCrash() const;

  bool is_opted_out = false;
  std::string note;  // What was changed and why. Empty unless it has been repaired.
  Json record;
  Strings copy_command;  // Of the init container that copies the donor's libraries, if it has one.
  bool has_volume = false;
  Strings init_containers;  // Their names, which a patch of an image needs.
};

struct ContainerMarks {
  // It also takes out of `spec` what only carries a repair, and puts in what that brings.
  static ContainerMarks Read(const Json& container, const PodMarks& pod, compat::Container& spec);

  Strings alternatives;
  std::string late_variables;  // The name of its ConfigMap, if it has one.
};

// For each of the GPU containers, given as names and images: the other images that `annotations` allow, in order.
std::vector<Strings> AlternativesOf(const std::vector<std::pair<std::string, std::string>>& containers,
                                    const StringMap& annotations, const PodMarks& pod, Strings& warnings);

// A list of directories without our references to the pod's own, which the judge could not expand.
std::string WithoutReferences(string_view library_path);

}  // namespace cudagate::policy
