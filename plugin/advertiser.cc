#include "plugin/advertiser.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/server_builder.h>
#include <sys/stat.h>
#include <unistd.h>

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>

#include "base/paths.h"
#include "proto/device_plugin.grpc.pb.h"
#include "serve/log.h"

namespace cudagate::plugin {
namespace {

constexpr char kSocketName[] = "cudagate.sock";

class DeviceService : public v1beta1::DevicePlugin::Service {
 public:
  void SetGpus(const Strings& uuids) {
    const std::scoped_lock lock(mutex_);
    for (auto& [uuid, healthy] : health_) healthy = false;
    for (const std::string& uuid : uuids) health_[uuid] = true;
    changed_.notify_all();
  }

  grpc::Status GetDevicePluginOptions(grpc::ServerContext* /*context*/, const v1beta1::Empty* /*request*/,
                                      v1beta1::DevicePluginOptions* /*options*/) override {
    return grpc::Status::OK;
  }

  grpc::Status ListAndWatch(grpc::ServerContext* context, const v1beta1::Empty* /*request*/,
                            grpc::ServerWriter<v1beta1::ListAndWatchResponse>* writer) override {
    std::optional<Health> sent;
    while (!context->IsCancelled()) {
      std::unique_lock lock(mutex_);
      if (!changed_.wait_for(lock, std::chrono::seconds(1), [&] { return sent != health_; })) continue;
      sent = health_;
      lock.unlock();
      v1beta1::ListAndWatchResponse response;
      for (const auto& [uuid, healthy] : *sent) {
        v1beta1::Device& device = *response.add_devices();
        device.set_id(uuid);
        device.set_health(healthy ? "Healthy" : "Unhealthy");
      }
      if (!writer->Write(response)) break;
    }
    return grpc::Status::OK;
  }

  grpc::Status Allocate(grpc::ServerContext* /*context*/, const v1beta1::AllocateRequest* request,
                        v1beta1::AllocateResponse* response) override {
    const std::scoped_lock lock(mutex_);
    for (const v1beta1::ContainerAllocateRequest& container : request->container_requests()) {
      for (const std::string& uuid : container.devices_ids()) {
        if (!health_.contains(uuid))
          return {grpc::StatusCode::INVALID_ARGUMENT, "this node has no GPU " + Quoted(uuid)};
      }
      (*response->add_container_responses()->mutable_envs())["NVIDIA_VISIBLE_DEVICES"] =
          absl::StrJoin(container.devices_ids(), ",");
    }
    return grpc::Status::OK;
  }

 private:
  using Health = std::map<std::string, bool>;

  std::mutex mutex_;  // Guards health_.
  Health health_;
  std::condition_variable changed_;
};

// Tells a socket from a later one of the same name, even if the inode's number is reused. Empty if there is none.
std::string IdentityOf(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 ? absl::StrCat(file.st_ino, ":", file.st_mtim.tv_sec, ":", file.st_mtim.tv_nsec)
                                        : "";
}

class GrpcAdvertiser : public Advertiser {
 public:
  explicit GrpcAdvertiser(const std::string& directory)
      : own_socket_(JoinPath(directory, kSocketName)), kubelet_socket_(JoinPath(directory, "kubelet.sock")) {}

  ~GrpcAdvertiser() override { StopServing(); }

  void SetGpus(const Strings& uuids) override { service_.SetGpus(uuids); }

  absl::Status EnsureRegistered() override {
    // A starting kubelet deletes every socket in the directory, and makes its own anew.
    const std::string kubelet = IdentityOf(kubelet_socket_);
    if (kubelet.empty()) return absl::UnavailableError(kubelet_socket_ + " does not exist");
    if (kubelet == registered_with_ && !IdentityOf(own_socket_).empty()) return absl::OkStatus();
    registered_with_.clear();
    StopServing();
    // Listen first: the kubelet dials back before it answers.
    grpc::ServerBuilder builder;
    server_ = builder.AddListeningPort("unix:" + own_socket_, grpc::InsecureServerCredentials())
                  .RegisterService(&service_)
                  .BuildAndStart();
    if (!server_) return absl::UnavailableError("cannot listen on " + own_socket_);
    if (const grpc::Status status = Register(); !status.ok())
      return absl::UnavailableError("the kubelet: " + status.error_message());
    registered_with_ = kubelet;
    serve::LogInfo("registered with the kubelet", {{"resource", kResourceName}});
    return absl::OkStatus();
  }

 private:
  grpc::Status Register() const {
    v1beta1::RegisterRequest request;
    request.set_version("v1beta1");
    request.set_endpoint(kSocketName);
    request.set_resource_name(kResourceName);
    grpc::ChannelArguments arguments;
    // The default is the escaped path, which Go's HTTP/2 may refuse.
    arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, "localhost");
    const auto channel =
        grpc::CreateCustomChannel("unix:" + kubelet_socket_, grpc::InsecureChannelCredentials(), arguments);
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(5));
    v1beta1::Empty reply;
    return v1beta1::Registration::NewStub(channel)->Register(&context, request, &reply);
  }

  void StopServing() {
    if (server_) server_->Shutdown(std::chrono::system_clock::now());
    server_.reset();
    unlink(own_socket_.c_str());
  }

  const std::string own_socket_;
  const std::string kubelet_socket_;
  std::string registered_with_;
  DeviceService service_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

std::unique_ptr<Advertiser> Advertiser::Create(const std::string& directory) {
  return std::make_unique<GrpcAdvertiser>(directory);
}

}  // namespace cudagate::plugin
