// A failure is certain only if every step to it was followed, or if the container has nowhere else to get code.
#include "tests/compat/analysis/on_hopper.h"

namespace cudagate::testing {
namespace {

constexpr char kGoodPython[] = "/opt/conda/envs/good/bin/python";

std::string OfScript(Layer image, const std::string& text, const Strings& mounts = {}) {
  image
      .File("/app/main.py",
            absl::StrCat("import os, sys\n", absl::StrContains(text, "subprocess") ? "import subprocess\n" : "", text))
      .File("/app/worker.py", "import torch\n");
  return Judged(ImageOf({image}), kH100, {.command = {"python", "/app/main.py"}, .mounts = mounts});
}

Layer WithInstaller() { return With(AmpereTorch()).Distribution("pip", "24.0"); }

TEST(Certainty, AStepThatIsNotFollowedCountsOnlyIfThereIsOtherCode) {
  for (const char* step :
       {"sys.path.insert(0, os.environ['DEPS'])", "exec(open(name).read())", "import runpy; runpy.run_path(x)",
        "subprocess.run(sys.argv[1:])", "from os import *", "getattr(os, name)()"}) {
    SCOPED_TRACE(step);
    const std::string script = absl::StrCat(step, "\nimport torch\n");
    EXPECT_EQ(OfScript(With(AmpereTorch()), script), kFails);
    EXPECT_EQ(OfScript(With(AmpereTorch()), script, {"/dev/shm", "/var/run/secrets/kubernetes.io/serviceaccount"}),
              kFails);
    EXPECT_EQ(OfScript(With(AmpereTorch()), script, {"/data"}), kLikely);
    EXPECT_EQ(OfScript(TwoEnvironments(), script), kLikely);
  }
}

TEST(Certainty, AScriptThatIsFollowedWholeFailsWhateverElseThereIs) {
  const std::string script =
      "import yaml, torch\nmodel.eval()\nprint('sys.path', os.environ.get('HOME'), sys.argv)  # os.system\n"
      "os.environ['TOKENIZERS_PARALLELISM'] = '0'\nsubprocess.run(['nvidia-smi'], stdout=subprocess.PIPE)\n";
  EXPECT_EQ(OfScript(TwoEnvironments().Distribution("pip", "24.0"), script, {"/data"}), kFails);
}

TEST(Certainty, OnlyAProgramCanRunAnInstaller) {
  EXPECT_EQ(OfScript(WithInstaller(), "subprocess.run(command)\nimport torch"), kLikely);
  EXPECT_EQ(OfScript(WithInstaller(), "subprocess.run(['prepare'])\nimport torch"), kLikely);
  EXPECT_EQ(OfScript(WithInstaller(), "sys.path.insert(0, place)\nimport torch"), kFails);
  EXPECT_EQ(
      OfScript(WithInstaller(), "subprocess.run([sys.executable, '-m', 'pip', 'install', 'torch'])\nimport torch"),
      kWarns);
  EXPECT_EQ(
      OfScript(WithInstaller().File("/app/up.sh", "pip install -U torch"), "os.system('sh /app/up.sh')\nimport torch"),
      kWarns);
}

TEST(Certainty, FollowsConstantChangesToSysPath) {
  const Layer vendored = With(AmpereTorch())
                             .Install(HopperTorch(), "/app/vendor")
                             .File("/app/paths.py", "import sys\nsys.path.insert(0, '/app/vendor')");
  const std::pair<const char*, const char*> cases[] = {
      {"sys.path.insert(0, '/app/vendor')\nimport torch", "runs"},
      {"HERE = os.path.dirname(__file__)\nsys.path.insert(0, f'{HERE}/vendor')\nimport torch", "runs"},
      {"from pathlib import Path\nsys.path.insert(1, str(Path(__file__).resolve().parent / 'vendor'))\nimport torch",
       "runs"},
      {"if '/app/vendor' not in sys.path:\n  sys.path.insert(0, '/app/vendor')\nimport torch", "runs"},
      {"if new: sys.path.insert(0, '/app/vendor')\nimport torch", kLikely},
      {"import paths, torch", "runs"},
      {"import torch, paths", kLikely},
      {"sys.path.append('/app/vendor')\nimport torch", kFails},
      {"import torch\nsys.path.insert(0, '/app/vendor')", kLikely},
      {"sys.path.insert(0, '/app')\nimport torch", kFails},
      {"sys.path.insert(0, '/tmp/unpacked')\nimport torch", kLikely},
  };
  for (const auto& [script, expected] : cases) EXPECT_EQ(OfScript(vendored, script), expected) << script;
  const Layer reversed = With(HopperTorch()).Install(AmpereTorch(), "/app/vendor");
  EXPECT_EQ(OfScript(reversed, "sys.path.insert(0, '/app/vendor')\nimport torch"), kFails);
  EXPECT_EQ(OfScript(reversed, "if old: sys.path.insert(0, '/app/vendor')\nimport torch"), kLikely);
  EXPECT_EQ(OfScript(With(AmpereTorch()), "sys.path.insert(0, '/deps')\nimport torch", {"/deps"}), kLikely);
}

TEST(Certainty, FollowsProcessesWithConstantArguments) {
  const std::string good = absl::StrCat("GOOD = '", kGoodPython, "'\n");
  const std::pair<std::string, const char*> cases[] = {
      {good + "subprocess.check_call([GOOD, '/app/worker.py'])", "runs"},
      {good + "if sys.executable != GOOD:\n  os.execv(GOOD, [GOOD] + sys.argv)\nimport torch", "runs"},
      {good + "import torch\nsubprocess.run([GOOD, '/app/worker.py'])", kLikely},
      {"subprocess.check_call([sys.executable, '/app/worker.py', *sys.argv[1:]])", kFails},
      {"os.system('cd /app && python worker.py')", kFails},
      {"os.execv(sys.executable, [sys.executable] + sys.argv)\nimport torch", kFails},
  };
  for (const auto& [script, expected] : cases) EXPECT_EQ(OfScript(TwoEnvironments(), script), expected) << script;
}

TEST(Certainty, FollowsTheFilesThatPythonRunsWhenItStarts) {
  const auto with = [](const std::string& name, const std::string& text) {
    return With(AmpereTorch()).File(InSite(name), text);
  };
  const std::string setuptools = "import os; var = 'X'; enabled and __import__('_distutils_hack').add_shim();\n";
  EXPECT_EQ(OfScript(with("distutils-precedence.pth", setuptools), "import torch", {"/data"}), kFails);
  EXPECT_EQ(OfScript(with("a.pth", "/data/site\n"), "import torch", {"/data"}), kLikely);
  EXPECT_EQ(OfScript(with("a.pth", "import sys; sys.path[:0] = paths()\n"), "import torch", {"/data"}), kLikely);
  EXPECT_EQ(OfScript(with("sitecustomize.py", "import sys\nsys.path.insert(0, '/data')"), "import torch", {"/data"}),
            kLikely);
  EXPECT_EQ(OfScript(With(AmpereTorch()), "import torch", {InSite("mine.pth")}), kLikely);
  EXPECT_EQ(OfScript(with("a.pth", "import _virtualenv\n"), "import torch", {"/data"}), kFails);
  EXPECT_EQ(OfScript(with("a.pth", "import boot\n"), "import torch", {"/data"}), kLikely);
  const Layer with_package = with("sitecustomize/__init__.py", "import sys\nsys.path.insert(0, '/data')");
  EXPECT_EQ(OfScript(with_package, "import torch", {"/data"}), kLikely);
}

TEST(Certainty, TheImageMayPreloadItsOwnLibcuda) {
  const auto judged = [](const char* preload) {
    const Layer layer = With({"2.9.1+cu130", "13.0", "sm_90"}).Compat("580.95.05", "535", "/opt/compat");
    return Judged(ImageOf({layer, Layer().File("/etc/ld.so.preload", preload)}), kH100, Running("import torch"));
  };
  EXPECT_EQ(judged("/usr/lib/libjemalloc.so.2\n"), "fails: driver-too-old");
  EXPECT_EQ(judged("/opt/compat/libcuda.so.1\n"), "likely: driver-too-old");
}

TEST(Certainty, AScriptOnAVolumeFailsUnlessSomethingPointsElsewhere) {
  const ImagePointer image = ImageOf({WithInstaller()});
  const auto job = [](Strings more, std::vector<compat::Variable> env = {}, const std::string& mount = "/data") {
    more.insert(more.begin(), {"python", "/jobs/train.py"});
    return Container{.command = more, .env = std::move(env), .mounts = {"/jobs", mount}};
  };
  EXPECT_EQ(Judged(image, kH100, job({"--out", "/data/run"})), kFails);
  EXPECT_EQ(Judged(image, kH100, job({"--worker=/data/e/bin/python3"})), kLikely);
  EXPECT_EQ(Judged(image, kH100, job({}, {{"VIRTUAL_ENV", "/data/e"}})), kLikely);
  EXPECT_EQ(Judged(image, kH100, job({}, {{"WORKER", "/data/e/bin/python"}})), kLikely);
  EXPECT_EQ(Judged(image, kH100, job({}, {}, "/venv")), kLikely);
  EXPECT_EQ(Judged(ImageOf({TwoEnvironments()}), kH100, job({})), kLikely);
  EXPECT_THAT(VerdictOn(image, NodeOf(kH100), job({})).findings(0).message(),
              ::testing::HasSubstr("the interpreter that runs your script"));
}

TEST(Certainty, AVariableOrAVolumeThatTheLoaderReadsIsADoubt) {
  const ImagePointer image = ImageOf({With(AmpereTorch()).File("/app/a.py", "import torch")});
  const Container plain{.command = {"python", "/app/a.py"}, .mounts = {"/data"}};
  EXPECT_EQ(Judged(image, kH100, plain), kFails);
  for (const char* name : {"LD_PRELOAD", "LD_LIBRARY_PATH", "LD_AUDIT", "PYTHONHOME", "PYTHONPLATLIBDIR"}) {
    Container changed = plain;
    changed.env = {{name, "/data/x"}};
    EXPECT_THAT(Judged(image, kH100, changed), ::testing::AnyOf(kLikely, "runs")) << name;
  }
  Container changed = plain;
  changed.env_from = true;
  EXPECT_EQ(Judged(image, kH100, changed), kLikely);
  EXPECT_EQ(Judged(image, kH100, {.command = plain.command, .mounts = {"/etc/ld.so.preload"}}), kLikely);
}

TEST(Certainty, AScriptThatConfiguresItsWorkersOrHidesTheGpuProvesNothing) {
  const std::pair<const char*, const char*> scripts[] = {
      {"ray.init(runtime_env={'py_executable': '/opt/conda/envs/good/bin/python'})", kLikely},
      {"from dotenv import load_dotenv\nload_dotenv()\nsubprocess.run(['python', '-c', 'import torch'])", kLikely},
      {"os.environ['CUDA_VISIBLE_DEVICES'] = ''", kLikely},
      {"if cpu: os.environ.setdefault('CUDA_VISIBLE_DEVICES', '-1')", kLikely},
      {"os.environ['CUDA_VISIBLE_DEVICES'] = '0'", kFails},
      {"print(os.environ['CUDA_VISIBLE_DEVICES'], '')", kFails},
  };
  for (const auto& [line, expected] : scripts) {
    const Layer layer =
        TwoEnvironments().File("/app/main.py", absl::StrCat("import os, subprocess\n", line, "\nimport torch\n"));
    EXPECT_EQ(Judged(ImageOf({layer}), kH100, {.command = {"python", "/app/main.py"}}), expected) << line;
  }
}

TEST(Certainty, TheGpuMayBeMeantForALibraryThatComesWithTheScript) {
  const auto judged = [](const std::string& library, const std::string& code, const Strings& needed = {}) {
    Layer layer = With(AmpereTorch()).CudaBinary(library, "12.1", "sm_90", needed);
    layer.File("/app/main.py", code).File("/src/editable/__init__.py", "from . import _C");
    return Judged(ImageOf({layer}), kH100, {.command = {"python", "/app/main.py"}});
  };
  EXPECT_EQ(judged("/app/kernels.so", "import torch, kernels"), kLikely);
  EXPECT_EQ(judged("/opt/libsolver.so", "import ctypes, torch\nctypes.CDLL('/opt/libsolver.so')"), kLikely);
  EXPECT_EQ(judged("/src/kernels.abi3.so", "import torch, kernels"), kLikely);
  EXPECT_EQ(judged("/src/editable/_C.so", "import torch, editable"), kLikely);
  EXPECT_EQ(judged("/src/_C.so", "import torch, editable"), kFails);
  EXPECT_EQ(judged("/app/kernels.so", "import torch"), kFails);
  EXPECT_EQ(judged("/app/kernels.so", "import torch, kernels", {"libtorch_cuda.so"}), kFails);
}

TEST(Certainty, TheGpuMayBeMeantOnlyForVideo) {
  const auto running = [](const std::string& arguments) {
    return OfScript(With(AmpereTorch()), absl::StrCat("import torch\nos.system('ffmpeg ", arguments, "')"));
  };
  EXPECT_EQ(running("-i a -c:v h264_nvenc b"), kLikely);
  EXPECT_EQ(running("-hwaccel cuda -i a b"), kLikely);
  EXPECT_EQ(running("-i a b.wav"), kFails);

  Layer ffmpeg = Layer().CudaBinary("/usr/lib/libavfilter.so.9", "12.0", "sm_80");
  const ImagePointer image = ImageOf({ffmpeg.Binary("/usr/bin/ffmpeg", {.needed = {"libavfilter.so.9"}})});
  EXPECT_EQ(Judged(image, kH100, {.command = {"/usr/bin/ffmpeg", "-c:v", "hevc_nvenc"}}), kLikely);
}

TEST(Certainty, AnOptionMayKeepTheProgramOffTheGpu) {
  const std::pair<const char*, const char*> options[] = {
      {"--device cpu", kLikely}, {"--device=cpu", kLikely}, {"--no-cuda --lr 1", kLikely},
      {"--device cuda", kFails}, {"--name cpu", kFails},    {"--cpu-offload", kFails},
  };
  for (const auto& [option, expected] : options) {
    const std::string line = absl::StrCat("python /app/a.py ", option);
    const ImagePointer image = ImageOf({With(AmpereTorch()).File("/app/a.py", "import torch").File("/go.sh", line)});
    EXPECT_EQ(Judged(image, kH100, {.command = absl::StrSplit(line, ' ')}), expected) << option;
    EXPECT_EQ(Judged(image, kH100, {.command = {"sh", "/go.sh"}}), expected) << option;
  }
}

TEST(Certainty, ABrokenPackageDoesNoHarmIfItsImportMayBeSkipped) {
  Layer image =
      With(HopperTorch()).Distribution("broken", "1.0").File(InSite("broken/__init__.py"), "from . import _C");
  image.CudaBinary(InSite("broken/_C.so"), "12.1", "sm_90", {"libcublas.so.11"});
  const std::pair<const char*, const char*> steps[] = {
      {"pass", "fails"},
      {"if bad: sys.exit(1)", "fails"},
      {"if done: sys.exit(0)", "warns"},
      {"raise SystemExit", "warns"},
      {"sys.modules['broken'] = Mock()", "likely"},
  };
  for (const auto& [step, expected] : steps) {
    EXPECT_EQ(OfScript(image, absl::StrCat("import torch\n", step, "\nimport broken")),
              absl::StrCat(expected, ": missing-library"))
        << step;
  }
  EXPECT_EQ(OfScript(image, "if usage: sys.exit()\nimport torch, broken"), "fails: missing-library");
}

TEST(Certainty, PythonCodeMayPutAnotherBuildInPlace) {
  const std::string good = SiteOf("/opt/conda/envs/good");
  const auto with_package = [](const std::string& directory) {
    const std::string code = absl::StrCat("import sys\nsys.path.insert(0, '", directory, "')");
    return OfScript(TwoEnvironments().File(InSite("boot/__init__.py"), code), "import boot, torch");
  };
  EXPECT_EQ(with_package(good), kLikely);
  EXPECT_EQ(with_package("/app"), kFails);

  const auto after = [](const std::string& code) {
    return Judged(ImageOf({TwoEnvironments().File("/app/first.py", "import shutil\n" + code)}), kH100,
                  {.command = {"sh", "-c", "python /app/first.py && python -c 'import torch'"}});
  };
  EXPECT_EQ(after(absl::StrCat("shutil.copytree('", good, "', '", kSite, "', dirs_exist_ok=True)")), kLikely);
  EXPECT_EQ(after("shutil.copytree('/models', '/tmp/models')"), kFails);
}

TEST(Certainty, ATrapsHandlerMayBeWhatUsesTheGpu) {
  const std::pair<const char*, const char*> lines[] = {
      {"trap '/opt/conda/envs/good/bin/python -c \"import torch\"' ERR", kLikely},
      {"hash -p /opt/conda/envs/good/bin/python python", kLikely},
      {"trap 'kill $child; exit 1' TERM; trap cleanup EXIT; trap - INT; trap '' HUP; hash -r", kFails},
      {"trap \"rm -rf $scratch\" EXIT", kFails},
  };
  for (const auto& [line, expected] : lines) {
    const Layer layer =
        TwoEnvironments().File("/app/start", absl::StrCat("#!/bin/bash\n", line, "\npython -c 'import torch'\n"));
    EXPECT_EQ(Judged(ImageOf({layer}), kH100, {.command = {"/app/start"}}), expected) << line;
  }
}

TEST(Certainty, WhatIsPastALimitIsUnknown) {
  std::string imports;
  for (int i = 0; i < 1100; ++i) absl::StrAppend(&imports, "import json\n");
  EXPECT_EQ(OfScript(With(AmpereTorch()), "import torch\n" + imports), kLikely);
  EXPECT_EQ(OfScript(With(AmpereTorch()), "import torch\n" + std::string(300'000, '\n')), kLikely);
  EXPECT_EQ(OfScript(With(AmpereTorch()).File("/app/big.py", imports), "import torch, big"), kLikely);
  EXPECT_EQ(OfScript(With(AmpereTorch()).File(InSite("a.pth"), std::string(300'000, '\n')), "import torch"), kLikely);

  Layer modules = With(AmpereTorch());
  Layer scripts = With(AmpereTorch());
  for (int i = 0; i < 2600; ++i) {
    modules.File(absl::StrCat("/a/", i, ".py"), "pass");
    scripts.File(absl::StrCat("/a/", i, ".sh"), "true");
  }
  EXPECT_EQ(OfScript(modules, "import torch"), kLikely);
  EXPECT_EQ(Judged(ImageOf({modules}), kH100, Running("import torch")), kFails);
  EXPECT_EQ(Judged(ImageOf({scripts}), kH100, Running("import torch")), kLikely);
}

TEST(Certainty, ALinkedLibraryHarmsOnlyWhenItsKernelsAreLaunched) {
  const auto solver = [](const std::string& own) {
    Layer layer = Layer().CudaBinary("/app/libold.so", "12.0", "sm_80").CudaBinary("/app/libnew.so", "12.0", "sm_90");
    Elf program{.needed = {"libold.so", "libnew.so"}, .rpath = "$ORIGIN"};
    if (!own.empty()) program.fatbins = {Fatbin(own)};
    return ImageOf({layer.Binary("/app/solver", program)}, {}, {"/app/solver"});
  };
  EXPECT_EQ(Judged(solver(""), kH100), kLikely);
  EXPECT_EQ(Judged(solver(""), "V100 535.104"), kFails);
  EXPECT_EQ(Judged(solver("sm_80"), kH100), kFails);
}

}  // namespace
}  // namespace cudagate::testing
