#include "machine/host.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "base/loader_cache.h"
#include "tests/support/binaries.h"
#include "tests/support/scratch.h"

namespace cudagate::testing {
namespace {

class HostTest : public ::testing::Test {
 protected:
  void AddNvml(const std::string& path) const { root.Write(path, Elf{.soname = machine::kNvmlLibrary}.Link()); }

  void AddLink(const std::string& path, const std::string& target) const {
    std::filesystem::remove(root.Write(path, ""));
    std::filesystem::create_symlink(target, root.Path(path));
  }

  // As if it ran in `within`, with these lines in ld.so.conf.
  void RunLdconfig(const std::string& directories, const std::string& within = ".") const {
    root.Write(within + "/etc/ld.so.conf", directories);
    // An emulated test needs the ldconfig of its own architecture.
    MustRun({"unshare", "--map-root-user", "sh", "-c", R"(${CUDAGATE_LDCONFIG:-/sbin/ldconfig} -r "$0")",
             root.Path(within)});
  }

  Strings Cached() const { return NativePathsInLoaderCache(root.Read("etc/ld.so.cache"), machine::kNvmlLibrary); }

  // "ROOT NVML"
  std::string Found(const std::string& driver_root = "") const {
    const std::optional<machine::DriverFiles> driver = machine::FindDriver({root.Path(), driver_root});
    return driver ? driver->root + " " + driver->nvml : "nothing";
  }

  ScratchDirectory root;
};

TEST_F(HostTest, LinksLeadWhereTheyWouldOnTheNode) {
  const machine::HostFiles host{root.Path()};
  root.Write("data/etc/passwd", "the node's");
  AddLink("etc", "/data/etc");
  AddLink("up", "../../../../../../etc/../etc");
  AddLink("only-here", "/proc/self");
  AddLink("loop", "/loop");
  EXPECT_EQ(host.Read("/etc/passwd"), "the node's");
  EXPECT_EQ(host.Resolve("/up/passwd"), "/data/etc/passwd");
  EXPECT_EQ(host.List("/up"), Strings{"passwd"});
  for (const char* path : {"/only-here", "/loop", "/etc/passwd/below", "/absent/../etc"}) {
    EXPECT_FALSE(host.Has(path)) << path;
  }
}

TEST_F(HostTest, TheLoadersCacheFindsBottlerocketsDriver) {
  AddNvml("sys-root/usr/lib/nvidia/tesla/libnvidia-ml.so.535.183.06");
  AddLink("usr", "/sys-root/usr");
  EXPECT_EQ(Found(), "nothing");
  RunLdconfig("/usr/lib/nvidia/tesla/\n");
  EXPECT_EQ(Found(), "/ /sys-root/usr/lib/nvidia/tesla/libnvidia-ml.so.535.183.06");
}

TEST_F(HostTest, TalosKeepsItsCacheElsewhere) {
  AddNvml("usr/local/glibc/usr/lib/libnvidia-ml.so.580.95.05");
  RunLdconfig("/usr/local/glibc/usr/lib\n");
  std::filesystem::rename(root.Path("etc"), root.Path("usr/local/glibc/etc"));
  EXPECT_EQ(Found(), "/ /usr/local/glibc/usr/lib/libnvidia-ml.so.580.95.05");
}

TEST_F(HostTest, BottlerocketsAndTalossDirectoriesNeedNoCache) {
  for (const std::string directory : {"usr/local/glibc/usr/lib", "usr/local/lib", "usr/lib/nvidia/tesla"}) {
    AddNvml(directory + "/libnvidia-ml.so.1");
    EXPECT_EQ(Found(), "/ /" + directory + "/libnvidia-ml.so.1");
  }
}

TEST_F(HostTest, DebiansAlternativesChooseTheDriver) {
  const std::string system = "usr/lib/x86_64-linux-gnu";
  AddNvml(system + "/nvidia/current/libnvidia-ml.so.1");
  AddNvml(system + "/nvidia/tesla-470/libnvidia-ml.so.1");
  EXPECT_EQ(Found(), "/ /" + system + "/nvidia/current/libnvidia-ml.so.1");
  AddLink("etc/alternatives/nvml", "/" + system + "/nvidia/tesla-470/libnvidia-ml.so.1");
  AddLink(system + "/libnvidia-ml.so.1", "/etc/alternatives/nvml");
  EXPECT_EQ(Found(), "/ /" + system + "/nvidia/tesla-470/libnvidia-ml.so.1");
}

TEST_F(HostTest, StubsAndStaleEntriesArePassedOver) {
  AddNvml("cuda/stubs/libnvidia-ml.so.1");
  AddNvml("copied/libnvidia-ml.so");
  AddNvml("removed/libnvidia-ml.so.470.82");
  AddNvml("driver/libnvidia-ml.so.550.54");
  RunLdconfig("/cuda/stubs\n/copied\n/removed\n/driver\n");
  ASSERT_EQ(Cached().size(), 4);
  std::filesystem::remove(root.Path("removed/libnvidia-ml.so.470.82"));
  EXPECT_EQ(Found(), "/ /driver/libnvidia-ml.so.550.54");
}

#if defined(__x86_64__)
TEST_F(HostTest, A32BitLibraryIsPassedOver) {
  const std::string library = root.Write("i386/libnvidia-ml.so.550.54", "");
  MustRun({"as", "--32", "-o", root.Path("empty.o"), "/dev/null"});
  MustRun({"ld", "-m", "elf_i386", "-shared", "-soname", machine::kNvmlLibrary, "-o", library, root.Path("empty.o")});
  RunLdconfig("/i386\n");
  ASSERT_EQ(ReadLoaderCache(root.Read("etc/ld.so.cache")).size(), 1);
  EXPECT_EQ(Found(), "nothing");
}
#endif

TEST_F(HostTest, ABrokenCacheLeavesTheUsualDirectories) {
  AddNvml("usr/lib64/libnvidia-ml.so.1");
  RunLdconfig("/usr/lib64\n");
  const std::string cache = root.Read("etc/ld.so.cache");
  for (size_t size = 0; size < cache.size(); ++size) {
    root.Write("etc/ld.so.cache", cache.substr(0, size));
    ASSERT_EQ(Found(), "/ /usr/lib64/libnvidia-ml.so.1") << size;
  }
}

TEST_F(HostTest, AContainerizedDriverComesFirstAndHasItsOwnCacheAndLinks) {
  AddNvml("driver/libnvidia-ml.so.470.82");
  RunLdconfig("/driver\n");
  AddNvml("run/nvidia/driver/files/libnvidia-ml.so.580.95");
  AddLink("run/nvidia/driver/driver", "/files");
  RunLdconfig("/driver\n", "run/nvidia/driver");
  EXPECT_EQ(Found(), "/run/nvidia/driver /run/nvidia/driver/files/libnvidia-ml.so.580.95");
  EXPECT_EQ(Found("/"), "/ /driver/libnvidia-ml.so.470.82");
  EXPECT_EQ(Found("/absent"), "nothing");
}

TEST_F(HostTest, GkesRootsAreNoContainers) {
  AddNvml("opt/nvidia/lib64/libnvidia-ml.so.1");
  EXPECT_EQ(Found(), "/opt/nvidia /opt/nvidia/lib64/libnvidia-ml.so.1");
  AddLink("home/kubernetes/bin/nvidia/lib64", "/opt/nvidia/lib64");
  EXPECT_EQ(Found(), "/home/kubernetes/bin/nvidia /opt/nvidia/lib64/libnvidia-ml.so.1");
}

}  // namespace
}  // namespace cudagate::testing
