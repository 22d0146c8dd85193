"""User-facing errors. Each message states the cause and the remedy."""


class NearwearError(Exception):
    """An error that is shown to the user verbatim, without a traceback.

    `code` is a stable snake_case identifier that programs can branch on. Every subclass declares a default, which the
    constructor's `code` overrides for one instance.
    """

    code: str = "error"

    def __init__(self, message: str, *, code: str | None = None, private_detail: str = "") -> None:
        """`private_detail` is a cause that only the operator may see, such as a database server's host and port."""
        super().__init__(message)
        self.private_detail = private_detail
        if code is not None:
            self.code = code

    def describe_for_operator(self) -> str:
        """Return the message with `private_detail`, for the log and the command line."""
        return f"{self} {self.private_detail}".rstrip()


class ImageError(NearwearError):
    """The data is not a decodable image, or the image lacks what was requested from it."""

    code = "invalid_image"


class ImageTooLargeError(ImageError):
    """The image exceeds a limit on file size, pixel count or decoding cost."""

    code = "image_too_large"


class GarmentIndexError(ImageError):
    """The image has no garment at the requested index."""

    code = "garment_not_found"


class ModelError(NearwearError):
    """A model can't be downloaded, exported or run."""

    code = "model_unavailable"


class TextSearchUnsupportedError(NearwearError):
    """A text query was made with an encoder that has no text tower."""

    code = "text_search_unsupported"


class DiskFullError(NearwearError):
    """A write failed for lack of disk space. It can be retried once the operator frees some."""

    code = "disk_full"
