#include <grpcpp/create_channel.h>
#include <grpcpp/server_builder.h>

#include <filesystem>

#include "base/file.h"
#include "plugin/advertiser.h"
#include "plugin/labeller.h"
#include "plugin/nvml.h"
#include "proto/device_plugin.grpc.pb.h"
#include "tests/compat/verdicts.h"
#include "tests/support/scratch.h"

namespace cudagate::testing {
namespace {

using ::testing::HasSubstr;

TEST(Nvml, SaysWhyItCannotBeUsedAndReadsWhatAnswers) {
  const ScratchDirectory root;
  if (plugin::ProbeMachine(root.Path()).ok()) GTEST_SKIP() << "this machine's own NVML comes first";
  const auto problem = [&] { return std::string(plugin::ProbeMachine(root.Path()).status().message()); };
  EXPECT_THAT(problem(), HasSubstr("plugin.driverRoot"));
  root.Write("usr/lib64/libnvidia-ml.so.1", ReadFile(SIMULATED_NVML).value());
  EXPECT_EQ(problem(), "nvmlInit_v2: Driver Not Loaded (9)");
  root.Write("usr/lib64/simulated-gpus", "driver 550.54.15 12.4\nlost\n");
  EXPECT_THAT(problem(), HasSubstr("GPU is lost"));

  root.Write("usr/lib64/simulated-gpus",
             "driver 550.54.15 12.4\ngpu 7.5 2 Tesla T4\nlost\ngpu 12.0 99 Future\ngpu 7.5 2 Tesla T4\n");
  const plugin::Machine machine = plugin::ProbeMachine(root.Path()).value();
  EXPECT_EQ(machine.gpu_uuids.size(), 3);
  EXPECT_EQ(machine.profile.cuda_version(), "12.4");
  ASSERT_EQ(machine.profile.gpus_size(), 2);
  EXPECT_EQ(machine.profile.gpus(0).ShortDebugString(), R"(product: "Future" compute_capability: "12.0" count: 1)");
  EXPECT_EQ(machine.profile.gpus(1).ShortDebugString(),
            R"(product: "Tesla T4" compute_capability: "7.5" brand: "tesla" count: 2)");
}

TEST(Labeller, PatchesOnlyOurKeysAndOnlyWhatDiffers) {
  const Json bare = {{"metadata", {{"labels", {{"team", "red"}}}, {"annotations", Json::object()}}}};
  EXPECT_TRUE(plugin::LabelPatch(bare, std::nullopt).is_null());
  Json node = bare;
  node.merge_patch(plugin::LabelPatch(node, ProfileOf("A100 535.104")));
  EXPECT_EQ(node["metadata"]["labels"]["cudagate.io/forward-compat-max"], "13.2");
  EXPECT_TRUE(plugin::LabelPatch(node, ProfileOf("A100 535.104")).is_null());
  node.merge_patch(plugin::LabelPatch(node, ProfileOf("A100 545.23")));
  EXPECT_FALSE(node["metadata"]["labels"].contains("cudagate.io/forward-compat-max"));
  node.merge_patch(plugin::LabelPatch(node, std::nullopt));
  EXPECT_EQ(node, bare);
}

class FakeKubelet : public v1beta1::Registration::Service {
 public:
  explicit FakeKubelet(const std::string& socket)
      : server_(grpc::ServerBuilder()
                    .AddListeningPort("unix:" + socket, grpc::InsecureServerCredentials())
                    .RegisterService(this)
                    .BuildAndStart()) {}

  grpc::Status Register(grpc::ServerContext* /*context*/, const v1beta1::RegisterRequest* /*request*/,
                        v1beta1::Empty* /*reply*/) override {
    ++registrations;
    return grpc::Status::OK;
  }

  std::atomic<int> registrations = 0;

 private:
  std::unique_ptr<grpc::Server> server_;
};

TEST(Advertiser, RegistersOncePerSocketAndRefusesAnUnknownGpu) {
  const ScratchDirectory directory;
  const auto advertiser = plugin::Advertiser::Create(directory.Path());
  advertiser->SetGpus({"GPU-a", "GPU-b"});
  EXPECT_FALSE(advertiser->EnsureRegistered().ok());
  const FakeKubelet kubelet(directory.Path("kubelet.sock"));
  EXPECT_TRUE(advertiser->EnsureRegistered().ok());
  EXPECT_TRUE(advertiser->EnsureRegistered().ok());
  EXPECT_EQ(kubelet.registrations, 1);
  std::filesystem::remove(directory.Path("cudagate.sock"));
  EXPECT_TRUE(advertiser->EnsureRegistered().ok());
  EXPECT_EQ(kubelet.registrations, 2);

  const auto stub = v1beta1::DevicePlugin::NewStub(
      grpc::CreateChannel("unix:" + directory.Path("cudagate.sock"), grpc::InsecureChannelCredentials()));
  v1beta1::AllocateRequest request;
  request.add_container_requests()->add_devices_ids("all");
  v1beta1::AllocateResponse response;
  grpc::ClientContext context;
  EXPECT_EQ(stub->Allocate(&context, request, &response).error_code(), grpc::StatusCode::INVALID_ARGUMENT);
}

}  // namespace
}  // namespace cudagate::testing
