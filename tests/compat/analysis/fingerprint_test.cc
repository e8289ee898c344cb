#include "compat/analysis/fingerprint.h"

#include "base/proto_json.h"
#include "tests/compat/verdicts.h"
#include "tests/support/random.h"

namespace cudagate::testing {
namespace {

class FingerprintTest : public ::testing::Test {
 protected:
  std::string Of(const Container& container) const {
    return compat::FingerprintOfStartup(compat::ImageVariants::Of(image), container);
  }

  const ImagePointer image = ImageOf({With(AmpereTorch())
                                          .CudaBinary("/opt/conda/bin/solver", "12.4", "sm_80 sm_90")
                                          .Compat("550.54.15", "535")
                                          .File("/app/train.py", "import torch\n")
                                          .File("/app/plot.py", "import json\n")
                                          .File("/app/run.sh", "#!/bin/sh\nexec \"$@\"\n")});
};

TEST_F(FingerprintTest, ThePodsOfASweepHaveOne) {
  const auto run = [](const std::string& seed) -> std::vector<Container> {
    return {{.command = {"python", "/app/train.py"}, .args = {"--seed", seed}},
            {.command = {"python", "-m", "torch.distributed.run", "/app/train.py", "--seed=" + seed}},
            {.command = {"solver", seed}},
            {.command = {"/app/run.sh", "python", "/app/train.py", seed}},
            {.command = {"sh", "-c", "cd /app && python train.py --seed " + seed}},
            {.command = {"python", "/app/train.py", "$(SEED)"}, .env = {{"SEED", seed}}}};
  };
  const std::vector<Container> first = run("1");
  const std::vector<Container> second = run("2");
  for (size_t i = 0; i < first.size(); ++i) EXPECT_EQ(Of(first[i]), Of(second[i])) << i;
}

Container RandomStart(Random& random) {
  const std::string line = absl::StrCat(
      random.From({"", "", "cd /app; ", "export CUDA_FORCE_PTX_JIT=1; ", "pip install torch; ", "/app/run.sh ",
                   "LD_LIBRARY_PATH=/usr/local/cuda/compat ", "CUDA_VISIBLE_DEVICES= "}),
      random.From({"python /app/train.py", "python train.py", "python /app/plot.py", "python -c 'import torch'",
                   "python -c pass", "python -m torch", "python -S /app/train.py", "solver", "sleep", "$TOOL"}),
      " ", random.From({"1", "2", "--help", "/app/train.py", "solver"}));
  Container container{.command = {"sh", "-c", line}};
  if (random.OneIn(3)) container.command = absl::StrSplit(line, ' ');
  if (random.OneIn(3))
    container.env = {{random.From({"TOOL", "SEED", "PYTHONPATH"}), random.From({"solver", "/data"})}};
  if (random.OneIn(8)) container.mounts = {random.From({"/app", "/opt/conda"})};
  return random.OneIn(8) ? Annotated("cuda", random.From({"12.2", "12.4"}), container) : container;
}

TEST_F(FingerprintTest, ContainersThatShareOneGetTheSameVerdictsWordForWord) {
  Random random(19);
  std::map<std::string, std::string> verdicts_by_fingerprint;
  constexpr size_t kContainers = 1000;
  for (size_t i = 0; i < kContainers; ++i) {
    const Container container = RandomStart(random);
    std::string verdicts;
    for (const char* node : {"H100 535.104.05 cdi 1.18.1", "T4 470.256.02 legacy 1.17.8"})
      verdicts += ToStoredJson(VerdictOn(image, NodeOf(node), container));
    const std::string& earlier = verdicts_by_fingerprint.try_emplace(Of(container), verdicts).first->second;
    ASSERT_EQ(verdicts, earlier) << absl::StrJoin(container.command, " ");
  }
  EXPECT_LT(verdicts_by_fingerprint.size(), kContainers * 2 / 3);
}

}  // namespace
}  // namespace cudagate::testing
