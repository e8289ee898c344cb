#include "base/text.h"

#include <gmock/gmock.h>

namespace cudagate::testing {
namespace {

TEST(Text, PrintableKeepsLettersAndDropsControls) {
  EXPECT_EQ(Printable("größe \"a\\b\""), "größe \"a\\b\"");
  EXPECT_EQ(Printable("a\nb\033[2Jc\u009bd"), "a b [2Jc d");
  EXPECT_EQ(Printable("a\xff"), "a\ufffd");
}

TEST(Text, ShortenCutsBetweenCharacters) {
  EXPECT_EQ(Shorten("größe", 7), "größe");
  EXPECT_EQ(Shorten("größe", 6), "gr...");
}

}  // namespace
}  // namespace cudagate::testing
