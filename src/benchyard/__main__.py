from benchyard.cli import main

raise SystemExit(main())
