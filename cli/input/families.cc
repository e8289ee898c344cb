#include "cli/input/families.h"

namespace cudagate::cli {
namespace {

// A controller may add to a template's selector, and fill in its images.
bool StandsFor(const Subject& other, const Subject& origin) {
  const bool is_sibling = other.pods_by_node.empty() && other.kind == origin.kind && other.name == origin.name;
  return !is_sibling && (!origin.NamesItsImages() || other.pod.HasImagesOf(origin.pod)) &&
         std::ranges::includes(other.pod.placement.node_selector, origin.pod.placement.node_selector);
}

}  // namespace

void Families::Note(const Json& object) {
  const std::string& name_space = StringAt(object, "metadata", "namespace");
  const Strings own = {name_space, StringAt(object, "kind"), StringAt(object, "metadata", "name")};
  if (const auto owner = kube::ControllerOf(object, name_space)) owners_[own] = {name_space, owner->kind, owner->name};
}

std::vector<Subject> Families::Unrepresented(std::vector<Subject> templates,
                                             const std::vector<Subject>& subjects) const {
  std::map<Strings, std::vector<const Subject*>> by_root;
  for (const Subject& subject : subjects) by_root[LineOf(subject).back()].push_back(&subject);
  // The object that people wrote is the one to show, unless only what was made of it can be judged.
  std::ranges::stable_sort(templates, {},
                           [&](const Subject& one) { return std::pair(!one.NamesItsImages(), LineOf(one).size()); });
  std::vector<Subject> unrepresented;
  for (const Subject& origin : templates) {
    std::vector<const Subject*>& family = by_root[LineOf(origin).back()];
    if (std::ranges::any_of(family, [&](const Subject* other) { return StandsFor(*other, origin); })) continue;
    family.push_back(&origin);
    unrepresented.push_back(origin);
  }
  return unrepresented;
}

std::vector<Strings> Families::LineOf(const Subject& subject) const {
  std::vector<Strings> line = {{subject.pod.ref.name_space, subject.kind, subject.name}};
  for (auto owner = owners_.find(line.back()); owner != owners_.end() && !Contains(line, owner->second);
       owner = owners_.find(line.back()))
    line.push_back(owner->second);
  return line;
}

}  // namespace cudagate::cli
