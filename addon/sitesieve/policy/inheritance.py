"""How a group's rules follow from its own table and from [default]."""

from sitesieve.policy.schema import ADDITIVE_KEYS, Default, Group, Policy


def effective_tables(policy: Policy) -> dict[str, Default]:
    """Each group's table with all that it inherits, in the policy's order, and then "default"."""
    default = policy.default.model_copy(update={"locked": policy.locked + policy.default.locked})
    tables = {name: _merge(default, group) for name, group in policy.groups.items()}
    return tables | {"default": default}


def _merge(default: Default, group: Group) -> Default:
    own_keys = group.model_fields_set & Default.model_fields.keys()
    merged = {key: getattr(group, key) for key in own_keys}
    for key in ADDITIVE_KEYS:
        inherited = () if key in group.replace else getattr(default, key)
        if key in ("block", "warn"):
            inherited = tuple(category for category in inherited if category not in group.allow)
        merged[key] = inherited + getattr(group, key)
    merged["locked"] = default.locked + group.locked
    return default.model_copy(update=merged)
