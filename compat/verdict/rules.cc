#include "compat/verdict/rules.h"

#include "absl/container/inlined_vector.h"
#include "compat/facts/drivers.h"

namespace cudagate::compat {
namespace {

bool LacksCode(const Fault& fault) { return fault.reason == Reason::kNoCode; }

// As certain as its kind can be, unless there is a doubt.
Fault Found(Fault fault, const Doubt& doubt = {}) {
  fault.doubt = {fault.Kind().most};
  fault.doubt.Add(doubt);
  return fault;
}

void Soften(Faults& faults, const Doubt& doubt) {
  for (Fault& fault : faults) fault.doubt.Add(doubt);
}

void Lower(const Severities& severities, Faults& faults) {
  for (const auto& [code, severity] : severities) {
    for (Fault& fault : faults) {
      if (severity != Severity::kFails && fault.Kind().code == code)
        fault.doubt.Add(Possible("but this cluster only warns of that"));
    }
  }
}

void AppendFaults(const Faults& more, Faults& faults) { faults.insert(faults.end(), more.begin(), more.end()); }

bool DriverTooOld(const Version& cuda, const DriverState& driver) {
  if (driver.cuda >= cuda) return false;
  if (cuda.major() < 11 || driver.cuda.major() < cuda.major()) return true;
  // Minor-version compatibility. From CUDA 13 on, NVIDIA states its floor as a whole branch.
  return cuda.major() < 13 && driver.driver < LowestDriverFor(cuda);
}

std::optional<Reason> FileFault(const Component& component, const Build& build, const CodeFile& file, const Host& host,
                                const DriverState& driver) {
  const Version cuda = build.cuda_major_is_known ? build.cuda : std::max(build.cuda, Version(13, 0));
  absl::InlinedVector<Reason, 8> routes;  // What is wrong with each target that serves the GPU.
  for (const Target& target : file.targets) {
    if ((target.ptx ? component.ignores_ptx : component.ignores_cubins) || !Serves(target, host.capability, cuda))
      continue;
    if (target.zstd && driver.driver.major() < kFirstZstdBranch) {
      routes.push_back(Reason::kZstd);
    } else if (!target.ptx) {
      return std::nullopt;
    } else {
      routes.push_back(target.ptx_isa > PtxIsaOf(driver.cuda) ? Reason::kPtxTooNew : Reason::kPtxJit);
    }
  }
  const auto has_cubin = [&](const Target& target) { return !target.ptx && Serves(target, host.capability, cuda); };
  if (Contains(routes, Reason::kPtxJit) && std::ranges::any_of(file.partial, has_cubin)) return std::nullopt;
  for (const Reason mildest : {Reason::kPtxJit, Reason::kPtxTooNew, Reason::kZstd}) {
    if (Contains(routes, mildest)) return mildest;
  }
  return Reason::kNoCode;
}

// Such as FlashAttention 3: its package picks it on that one architecture, and other code elsewhere.
bool IsSpecialised(const CodeFile& file) {
  return std::ranges::all_of(file.targets, [](const Target& target) { return target.suffix != '\0'; });
}

Faults FileFaults(const Component& component, const Build& build, const Host& host, const DriverState& driver) {
  Faults faults;
  for (const CodeFile& file : build.files) {
    if (const std::optional<Reason> reason = FileFault(component, build, file, host, driver)) {
      faults.push_back(Found({*reason, &component, &build, &file}));
    }
  }
  if (std::ranges::count_if(faults, &Fault::IsFatal) < std::ssize(build.files)) {
    std::erase_if(faults, [](const Fault& one) { return LacksCode(one) && IsSpecialised(*one.file); });
  }
  if (component.CompilesKernels() && !faults.empty() &&
      std::ranges::min(build.files.front().targets, {}, &Target::sm).sm <= SmOf(host.capability)) {
    Soften(faults, Possible("in the few routines that are not compiled at run time"));
  }
  return faults;
}

Faults BuildFaults(const Component& component, const Build& build, const Host& host, const DriverState& driver) {
  Faults faults = FileFaults(component, build, host, driver);
  const bool too_old = DriverTooOld(build.cuda, driver);
  const bool pre_ampere = (component.framework != nullptr || component.has_pre_ampere_math) &&
                          build.cuda_major_is_known && build.cuda.major() < 11 && host.capability.major() >= 8;
  if (too_old || (pre_ampere && component.has_pre_ampere_math)) std::erase_if(faults, std::not_fn(LacksCode));
  if (too_old) faults.push_back(Found({Reason::kCudaTooNew, &component, &build}));
  if (pre_ampere && std::ranges::none_of(faults, LacksCode)) {
    faults.push_back(Found({Reason::kPreAmpereMath, &component, &build},
                           component.has_pre_ampere_math ? Doubt() : Likely("if it has them built in")));
  }
  return faults;
}

std::optional<Fault> InitFault(const LibcudaChoice& choice, const DriverState& driver) {
  const auto found = [&](Reason reason) {
    return Found({.reason = reason, .libcuda = choice.library.binary},
                 driver.error_is_certain ? Doubt() : Possible("since NVIDIA does not list this pair"));
  };
  switch (driver.error) {
    case InitError::kNone:
      break;
    case InitError::kUnsupportedGpu:
      return found(Reason::kCompatGpu);
    case InitError::kDroppedGpu:
      return found(Reason::kCompatDroppedGpu);
    case InitError::kOlderThanKernel:
      return found(Reason::kCompatOlder);
    case InitError::kUnsupportedBranch:
      return found(Reason::kCompatBranch);
  }
  return std::nullopt;
}

// Gathers the faults under each expected libcuda. They stay certain only if every possible one leads to failure.
template <typename Rule>
Faults UnderEachLibcuda(const LibcudaSearch& search, const Host& host, const Rule& rule) {
  Faults faults;
  Doubt doubt;
  for (const LibcudaChoice& choice : search.ChoicesOn(host)) {
    const Faults found = rule(choice, Initialize(choice, host));
    if (choice.expected) AppendFaults(found, faults);
    const bool is_hosts = choice.kind == LibcudaChoice::Kind::kHost;
    doubt.Add({std::max(CertaintyOf(found), choice.if_it_runs),
               is_hosts ? "unless the node's own libcuda gets loaded"
                        : "unless a forward-compatibility libcuda gets loaded"});
  }
  Soften(faults, doubt);
  return faults;
}

// On a GPU that a feature has no code for, the package uses another. It cannot know that its PTX is too new.
Faults FeatureFaults(const Component& component, const Host& host, const DriverState& driver) {
  Faults faults;
  for (const CodeFile& file : component.features) {
    if (FileFault(component, component.builds.front(), file, host, driver) == Reason::kPtxTooNew)
      faults.push_back(
          Found({Reason::kPtxTooNew, &component, &component.builds.front(), &file}, Likely("when it is used")));
  }
  return faults;
}

Faults ComponentFaults(const Workload& workload, const Component& component, const Host& host) {
  Faults faults;
  if (component.backend == Component::Backend::kCuda) {
    faults = UnderEachLibcuda(component.libcuda, host, [&](const LibcudaChoice& choice, const DriverState& driver) {
      const std::optional<Fault> init = InitFault(choice, driver);
      if (init && init->IsFatal()) return Faults{*init};
      Faults found = CodeFaults(component, host, driver);
      if (!AnyFatal(found)) AppendFaults(FeatureFaults(component, host, driver), found);
      Soften(found, component.replaced);
      if (init) found.push_back(*init);
      return found;
    });
  } else {
    faults = {
        Found({component.backend == Component::Backend::kCpu ? Reason::kCpuOnly : Reason::kWrongVendor, &component},
              component.replaced)};
  }
  for (const InstallFinding& finding : component.install_findings) {
    faults.push_back(Found({.reason = Reason::kInstallation, .component = &component, .install_finding = &finding},
                           {finding.certainty}));
    faults.back().doubt.Add(component.replaced);
  }
  // A slow start of what may never be used is not worth knowing.
  if (component.unused.most == Certainty::kPossible)
    std::erase_if(faults, [](const Fault& one) { return one.reason == Reason::kPtxJit; });
  // Before the alternatives are weighed: one whose fault is forgiven may run.
  Lower(workload.severities, faults);
  Soften(faults, component.unused);
  return faults;
}

// The container fails as surely as the alternative that is least sure to.
Faults MainCodeFaults(const Workload& workload, const Host& host, Wanted wanted) {
  static constexpr char kIfThis[] = "if it is this that the container uses";
  Faults faults;
  Doubt doubt = workload.other_use;
  const Components& components = workload.components;
  for (size_t i = 0; i < components.size() && (wanted == Wanted::kAll || doubt.IsNone());) {
    const Component::Role role = components[i].role;
    Faults found;
    do {
      if (role != Component::Role::kExtension) AppendFaults(ComponentFaults(workload, components[i], host), found);
    } while (++i < components.size() && components[i].with_previous);
    if (role == Component::Role::kFallback && !AnyFatal(found)) doubt.Add(Likely(kIfThis));
    if (role != Component::Role::kMain) continue;
    doubt.Add({CertaintyOf(found), kIfThis});
    AppendFaults(found, faults);
  }
  Soften(faults, doubt);
  return faults;
}

// They are never fatal, and an image may hold hundreds.
Faults ExtensionFaults(const Workload& workload, const Host& host) {
  Faults faults;
  for (const Component& component : workload.components) {
    if (component.role == Component::Role::kExtension) AppendFaults(ComponentFaults(workload, component, host), faults);
  }
  return faults;
}

Faults BareInitFaults(const Workload& workload, const Host& host) {
  Faults faults = UnderEachLibcuda(workload.libcuda, host, [](const LibcudaChoice& choice, const DriverState& driver) {
    const std::optional<Fault> init = InitFault(choice, driver);
    return init ? Faults{*init} : Faults{};
  });
  Soften(faults, Possible("if anything in the container uses CUDA"));
  return faults;
}

Faults CudaRequestFaults(const Workload& workload, const Constraint& request, const Host& host) {
  const auto rule = [&](const LibcudaChoice& choice, const DriverState& driver) {
    const bool broken = driver.error != InitError::kNone && driver.error_is_certain;
    bool met = request.Allows(broken ? host.cuda : driver.cuda);
    if (choice.kind != LibcudaChoice::Kind::kHost && !choice.library.cuda) {
      met |= std::ranges::any_of(request.Edges(),
                                 [&](const Version& cuda) { return cuda > host.cuda && request.Allows(cuda); });
    }
    return met ? Faults{} : Faults{Found({Reason::kCudaRequest})};
  };
  // A component's own RPATH may find another libcuda than the container at large.
  Faults faults = UnderEachLibcuda(workload.libcuda, host, rule);
  for (const Component& component : workload.components) {
    if (AnyFatal(faults)) faults = UnderEachLibcuda(component.libcuda, host, rule);
  }
  return faults;
}

// Those of the pod's annotations and the image's NVIDIA_REQUIRE_*.
Faults DemandFaults(const Workload& workload, const Requests& requests, const Host& host) {
  Faults faults;
  if (requests.cuda) faults = CudaRequestFaults(workload, *requests.cuda, host);
  if (requests.driver && !requests.driver->Allows(host.driver)) faults.push_back(Found({Reason::kDriverRequest}));
  if (requests.capability && !requests.capability->Allows(host.capability)) {
    faults.push_back(Found({Reason::kCapabilityRequest}));
  }
  for (const Requirement& requirement : workload.requirements) {
    if (host.runtime != Runtime::kLegacy || host.ignores_requirements || requirement.MetBy(host)) continue;
    faults.push_back(Found(
        {.reason = Reason::kRequirement, .requirement = &requirement},
        workload.requirements_in_doubt ? Likely("unless a ConfigMap or Secret switches the check off") : Doubt()));
  }
  return faults;
}

}  // namespace

const FindingKind& Fault::Kind() const {
  switch (reason) {
    case Reason::kWrongPlatform:
      return *KindOf("wrong-platform");
    case Reason::kCudaRequest:
    case Reason::kDriverRequest:
    case Reason::kCapabilityRequest:
      return *KindOf("annotation-unmet");
    case Reason::kCpuOnly:
      return *KindOf("cpu-only-build");
    case Reason::kWrongVendor:
      return *KindOf("wrong-vendor");
    case Reason::kNoCode:
    case Reason::kPreAmpereMath:
      return *KindOf("no-kernel-image");
    case Reason::kCompatGpu:
    case Reason::kCompatDroppedGpu:
      return *KindOf("compat-unsupported-gpu");
    case Reason::kCompatOlder:
    case Reason::kCompatBranch:
      return *KindOf("compat-driver-mismatch");
    case Reason::kCudaTooNew:
    case Reason::kZstd:
      return *KindOf("driver-too-old");
    case Reason::kPtxTooNew:
      return *KindOf("ptx-too-new");
    case Reason::kRequirement:
      return *KindOf("requirement-unmet");
    case Reason::kPtxJit:
      return *KindOf("ptx-jit");
    case Reason::kInstallation:
      break;
  }
  return *install_finding->kind;
}

bool Fault::IsSameAs(const Fault& other) const {
  const auto cause = [](const Fault& fault) {
    return std::tie(fault.reason, fault.component, fault.build, fault.file, fault.libcuda, fault.requirement,
                    fault.install_finding);
  };
  return cause(*this) == cause(other);
}

Certainty CertaintyOf(const Faults& faults) {
  Certainty most = Certainty::kPossible;
  for (const Fault& fault : faults) most = std::max(most, fault.doubt.most);
  return most;
}

void ApplySeverities(const Severities& severities, Faults& faults) {
  Lower(severities, faults);
  for (const auto& [code, severity] : severities) {
    const auto concerned = [&code = code](const Fault& fault) { return fault.Kind().code == code; };
    if (severity == Severity::kOff) std::erase_if(faults, concerned);
    for (Fault& fault : faults) {
      if (severity == Severity::kFails && !fault.IsFatal() && concerned(fault)) {
        fault.doubt = {Certainty::kCertain, "which this cluster does not allow"};
      }
    }
  }
}

Faults CodeFaults(const Component& component, const Host& host, const DriverState& driver) {
  std::optional<Faults> mildest;
  for (const Build& build : component.builds) {
    Faults found = BuildFaults(component, build, host, driver);
    if (!AnyFatal(found) && component.builds.size() > 1) return {};
    // Of several failing builds, one that a newer driver would mend is the most useful to report.
    if (!mildest || std::ranges::any_of(*mildest, LacksCode)) mildest = std::move(found);
  }
  return mildest.value_or(Faults{});
}

Faults FaultsOn(const Workload& workload, const Requests& requests, const Host& host, Wanted wanted) {
  const auto raises = [](const auto& entry) { return entry.second == Severity::kFails; };
  if (std::ranges::any_of(workload.severities, raises)) wanted = Wanted::kAll;
  Faults faults = MainCodeFaults(workload, host, wanted);
  if (wanted == Wanted::kAll)
    AppendFaults(workload.components.empty() ? BareInitFaults(workload, host) : ExtensionFaults(workload, host),
                 faults);
  AppendFaults(DemandFaults(workload, requests, host), faults);
  ApplySeverities(workload.severities, faults);
  return faults;
}

}  // namespace cudagate::compat
