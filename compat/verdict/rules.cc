#include "compat/verdict/rules.h"

#include "compat/facts/drivers.h"

namespace cudagate::compat {
namespace {

using Sightings = std::vector<Sighting>;

bool AnyFatal(const Sightings& sightings) { return std::ranges::any_of(sightings, &Sighting::fatal); }

bool LacksCode(const Sighting& sighting) { return sighting.fault.reason == Reason::kNoCode; }

void Soften(Sightings& sightings, string_view doubt) {
  for (Sighting& sighting : sightings) {
    if (sighting.fatal && !doubt.empty()) sighting = {sighting.fault, false, doubt};
  }
}

void Lower(const Severities& severities, Sightings& sightings) {
  for (const auto& [code, severity] : severities) {
    for (Sighting& sighting : sightings) {
      if (severity != Severity::kFails && sighting.fatal && sighting.fault.Code() == code) {
        sighting = {sighting.fault, false, "but this cluster only warns of that"};
      }
    }
  }
}

void AppendSightings(const Sightings& more, Sightings& sightings) {
  sightings.insert(sightings.end(), more.begin(), more.end());
}

bool DriverTooOld(const Version& cuda, const DriverState& driver) {
  if (driver.cuda >= cuda) return false;
  if (cuda.major() < 11 || driver.cuda.major() < cuda.major()) return true;
  // Minor-version compatibility. From CUDA 13 on, NVIDIA states its floor as a whole branch.
  return cuda.major() < 13 && driver.driver < LowestDriverFor(cuda);
}

std::optional<Reason> FileFault(const Workload& workload, const Build& build, const CodeFile& file, const Host& host,
                                const DriverState& driver) {
  const Version cuda = build.cuda_major_is_known ? build.cuda : std::max(build.cuda, Version(13, 0));
  Reason best = Reason::kNoCode;
  for (const Target& target : file.targets) {
    if ((target.ptx ? workload.ignores_ptx : workload.ignores_cubins) || !Serves(target, host.capability, cuda))
      continue;
    if (target.zstd && driver.driver.major() < kFirstZstdBranch) {
      best = std::max(best, Reason::kZstd);
    } else if (!target.ptx) {
      return std::nullopt;
    } else {
      best = std::max(best, target.ptx_isa > PtxIsaOf(driver.cuda) ? Reason::kPtxTooNew : Reason::kPtxJit);
    }
  }
  return best;
}

// Such as FlashAttention 3: its package picks it on that one architecture, and other code elsewhere.
bool IsSpecialised(const CodeFile& file) {
  return std::ranges::all_of(file.targets, [](const Target& target) { return target.suffix != '\0'; });
}

Sightings FileFaults(const Workload& workload, const Component& component, const Build& build, const Host& host,
                     const DriverState& driver) {
  Sightings sightings;
  for (const CodeFile& file : build.files) {
    if (const std::optional<Reason> reason = FileFault(workload, build, file, host, driver)) {
      sightings.push_back({{*reason, &component, &build, &file}, reason != Reason::kPtxJit});
    }
  }
  if (std::ranges::count_if(sightings, &Sighting::fatal) < std::ssize(build.files)) {
    std::erase_if(sightings, [](const Sighting& one) { return LacksCode(one) && IsSpecialised(*one.fault.file); });
    if (build.files_load_on_demand) Soften(sightings, "when it is used");
  }
  // CuPy compiles nearly all of its kernels when it runs, for any GPU that its toolkit has not dropped.
  if (component.stack == Stack::kCuPy && !sightings.empty() &&
      std::ranges::min(build.files.front().targets, {}, &Target::sm).sm <= SmOf(host.capability)) {
    Soften(sightings, "in the few routines that are not compiled at run time");
  }
  return sightings;
}

Sightings BuildFaults(const Workload& workload, const Component& component, const Build& build, const Host& host,
                      const DriverState& driver) {
  Sightings sightings = FileFaults(workload, component, build, host, driver);
  const bool too_old = DriverTooOld(build.cuda, driver);
  const bool pre_ampere = (IsFramework(component.stack) || component.has_pre_ampere_math) &&
                          build.cuda_major_is_known && build.cuda.major() < 11 && host.capability.major() >= 8;
  if (too_old || (pre_ampere && component.has_pre_ampere_math)) std::erase_if(sightings, std::not_fn(LacksCode));
  if (too_old) sightings.push_back({{Reason::kCudaTooNew, &component, &build}, true});
  if (pre_ampere && std::ranges::none_of(sightings, LacksCode)) {
    sightings.push_back({{Reason::kPreAmpereMath, &component, &build},
                         component.has_pre_ampere_math,
                         component.has_pre_ampere_math ? "" : "if it has them built in"});
  }
  return sightings;
}

std::optional<Sighting> InitFault(const LibcudaChoice& choice, const DriverState& driver) {
  if (driver.error == InitError::kNone) return std::nullopt;
  constexpr Reason kReasons[] = {Reason::kCompatGpu, Reason::kCompatDroppedGpu, Reason::kCompatOlder,
                                 Reason::kCompatBranch};
  return Sighting{{.reason = kReasons[static_cast<size_t>(driver.error) - 1], .libcuda = choice.library.binary},
                  driver.error_is_certain,
                  driver.error_is_certain ? "" : "since NVIDIA does not list this pair"};
}

// Gathers the faults under each expected libcuda. They stay fatal only if every possible one leads to failure.
template <typename Rule>
Sightings UnderEachLibcuda(const LibcudaSearch& search, const Host& host, const Rule& rule) {
  Sightings sightings;
  string_view doubt;
  for (const LibcudaChoice& choice : search.ChoicesOn(host)) {
    const Sightings found = rule(choice, Initialize(choice, host));
    if (choice.expected) AppendSightings(found, sightings);
    if (AnyFatal(found) || !doubt.empty()) continue;
    doubt = choice.kind == LibcudaChoice::Kind::kHost ? "unless the node's own libcuda gets loaded"
                                                      : "unless a forward-compatibility libcuda gets loaded";
  }
  Soften(sightings, doubt);
  return sightings;
}

Sightings ComponentFaults(const Workload& workload, const Component& component, const Host& host) {
  Sightings sightings;
  if (component.backend == Component::Backend::kCuda) {
    sightings = UnderEachLibcuda(component.libcuda, host, [&](const LibcudaChoice& choice, const DriverState& driver) {
      const std::optional<Sighting> init = InitFault(choice, driver);
      if (init && init->fatal) return Sightings{*init};
      Sightings found = CodeFaults(workload, component, host, driver);
      Soften(found, component.maybe_replaced);
      if (init) found.push_back(*init);
      return found;
    });
  }
  Sightings standing;
  if (component.backend != Component::Backend::kCuda) {
    standing.push_back(
        {{component.backend == Component::Backend::kCpu ? Reason::kCpuOnly : Reason::kWrongVendor, &component}, true});
  }
  for (const Defect& defect : component.defects) {
    standing.push_back({{.reason = Reason::kDefect, .component = &component, .defect = &defect}, defect.fatal});
  }
  Soften(standing, component.maybe_replaced);
  AppendSightings(standing, sightings);
  // Before the alternatives are weighed: one whose fault is forgiven may run.
  Lower(workload.severities, sightings);
  Soften(sightings, component.role == Component::Role::kMain ? string_view(component.maybe_unused) : "when it is used");
  return sightings;
}

Sightings MainCodeFaults(const Workload& workload, const Host& host) {
  Sightings sightings;
  bool one_may_run = false;
  for (const Component& component : workload.components) {
    const Sightings found = ComponentFaults(workload, component, host);
    one_may_run |= component.role == Component::Role::kMain && !AnyFatal(found);
    AppendSightings(found, sightings);
  }
  if (one_may_run) Soften(sightings, "if it is this that the container uses");
  if (!workload.components.empty()) return sightings;
  sightings = UnderEachLibcuda(workload.libcuda, host, [](const LibcudaChoice& choice, const DriverState& driver) {
    const std::optional<Sighting> init = InitFault(choice, driver);
    return init ? Sightings{*init} : Sightings{};
  });
  Soften(sightings, "if anything in the container uses CUDA");
  return sightings;
}

Sightings CudaRequestFaults(const Workload& workload, const Constraint& request, const Host& host) {
  const auto rule = [&](const LibcudaChoice& choice, const DriverState& driver) {
    const bool broken = driver.error != InitError::kNone && driver.error_is_certain;
    bool met = request.Allows(broken ? host.cuda : driver.cuda);
    if (choice.kind != LibcudaChoice::Kind::kHost && !choice.library.cuda) {
      met |= std::ranges::any_of(request.Edges(),
                                 [&](const Version& cuda) { return cuda > host.cuda && request.Allows(cuda); });
    }
    return met ? Sightings{} : Sightings{{{Reason::kCudaRequest}, true}};
  };
  // A component's own RPATH may find another libcuda than the container at large.
  Sightings sightings = UnderEachLibcuda(workload.libcuda, host, rule);
  for (const Component& component : workload.components) {
    if (AnyFatal(sightings)) sightings = UnderEachLibcuda(component.libcuda, host, rule);
  }
  return sightings;
}

// Those of the pod's annotations and the image's NVIDIA_REQUIRE_*.
Sightings DemandFaults(const Workload& workload, const Requests& requests, const Host& host) {
  Sightings sightings;
  if (requests.cuda) sightings = CudaRequestFaults(workload, *requests.cuda, host);
  if (requests.driver && !requests.driver->Allows(host.driver)) sightings.push_back({{Reason::kDriverRequest}, true});
  if (requests.capability && !requests.capability->Allows(host.capability)) {
    sightings.push_back({{Reason::kCapabilityRequest}, true});
  }
  for (const Requirement& requirement : workload.requirements) {
    if (host.runtime != Runtime::kLegacy || requirement.MetBy(host)) continue;
    sightings.push_back({{.reason = Reason::kRequirement, .requirement = &requirement},
                         !workload.requirements_in_doubt,
                         workload.requirements_in_doubt ? "unless a ConfigMap or Secret switches the check off" : ""});
  }
  return sightings;
}

}  // namespace

std::string_view Fault::Code() const {
  switch (reason) {
    case Reason::kWrongPlatform:
      return "wrong-platform";
    case Reason::kCudaRequest:
    case Reason::kDriverRequest:
    case Reason::kCapabilityRequest:
      return "annotation-unmet";
    case Reason::kCpuOnly:
      return "cpu-only-build";
    case Reason::kWrongVendor:
      return "wrong-vendor";
    case Reason::kNoCode:
    case Reason::kPreAmpereMath:
      return "no-kernel-image";
    case Reason::kCompatGpu:
    case Reason::kCompatDroppedGpu:
      return "compat-unsupported-gpu";
    case Reason::kCompatOlder:
    case Reason::kCompatBranch:
      return "compat-driver-mismatch";
    case Reason::kCudaTooNew:
    case Reason::kZstd:
      return "driver-too-old";
    case Reason::kPtxTooNew:
      return "ptx-too-new";
    case Reason::kRequirement:
      return "requirement-unmet";
    case Reason::kPtxJit:
      return "ptx-jit";
    case Reason::kDefect:
      break;
  }
  return defect->code;
}

void ApplySeverities(const Severities& severities, Sightings& sightings) {
  Lower(severities, sightings);
  for (const auto& [code, severity] : severities) {
    const auto concerned = [&code = code](const Sighting& sighting) { return sighting.fault.Code() == code; };
    if (severity == Severity::kOff) std::erase_if(sightings, concerned);
    for (Sighting& sighting : sightings) {
      if (severity == Severity::kFails && !sighting.fatal && concerned(sighting)) {
        sighting = {sighting.fault, true, "which this cluster does not allow"};
      }
    }
  }
}

Sightings CodeFaults(const Workload& workload, const Component& component, const Host& host,
                     const DriverState& driver) {
  std::optional<Sightings> mildest;
  for (const Build& build : component.builds) {
    Sightings found = BuildFaults(workload, component, build, host, driver);
    if (!AnyFatal(found) && component.builds.size() > 1) return {};
    // Of several failing builds, one that a newer driver would mend is the most useful to report.
    if (!mildest || std::ranges::any_of(*mildest, LacksCode)) mildest = std::move(found);
  }
  return mildest.value_or(Sightings{});
}

Sightings FaultsOn(const Workload& workload, const Requests& requests, const Host& host) {
  Sightings sightings = MainCodeFaults(workload, host);
  AppendSightings(DemandFaults(workload, requests, host), sightings);
  ApplySeverities(workload.severities, sightings);
  return sightings;
}

bool FailsOn(const Workload& workload, const Requests& requests, const Host& host) {
  const auto raises = [](const auto& entry) { return entry.second == Severity::kFails; };
  if (std::ranges::any_of(workload.severities, raises)) return AnyFatal(FaultsOn(workload, requests, host));
  // Only the main code can be fatal, and an image may hold hundreds of extensions.
  bool main_code_fails = false;
  for (const Component& component : workload.components) {
    if (component.role != Component::Role::kMain) continue;
    main_code_fails = AnyFatal(ComponentFaults(workload, component, host));
    if (!main_code_fails) break;
  }
  if (main_code_fails) return true;
  Sightings demands = DemandFaults(workload, requests, host);
  Lower(workload.severities, demands);
  return AnyFatal(demands);
}

}  // namespace cudagate::compat
