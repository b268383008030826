package harnesses

import "errors"

func isolate() error { return errors.ErrUnsupported }
