from graph_ner.cli import main

raise SystemExit(main())
