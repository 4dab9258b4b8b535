"""The value of `${totp:NAME}`."""

from __future__ import annotations

import warnings


class OneTimeCode(str):
    """The code of this moment. It keeps its seed, because a login that is done again needs a new one."""

    seed: str

    @classmethod
    def of(cls, seed: str) -> OneTimeCode:
        """`seed` is Base32, or an otpauth:// address. Raises ValueError for anything else."""
        import pyotp

        # It warns of a short seed, which is the site's choice.
        with warnings.catch_warnings(action="ignore"):
            maker = pyotp.parse_uri(seed) if seed.startswith("otpauth:") else pyotp.TOTP("".join(seed.split()))
        if not isinstance(maker, pyotp.TOTP):
            raise ValueError("it counts uses, and not time")
        code = cls(maker.now())
        code.seed = seed
        return code
