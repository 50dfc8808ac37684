use std::fs;

use planwright_testbed::{Server, python};

use super::*;

/// Runs `manage.py migrate shop TARGET`, with no project around it.
const MIGRATE: &str = "
import sys, django
from django.conf import settings
from django.core.management import call_command
name, port, password, target = sys.argv[1:]
database = dict(ENGINE='django.db.backends.postgresql', NAME=name, HOST='127.0.0.1', PORT=port, USER='postgres', PASSWORD=password)
settings.configure(INSTALLED_APPS=['shop'], DATABASES={'default': database})
django.setup()
call_command('migrate', 'shop', target)
";
const FIRST: &str =
    "from django.db import migrations\nclass Migration(migrations.Migration): pass\n";

#[test]
fn django_applies_it_and_rolls_it_back() {
    let db = Server::shared().database(&tables());
    let desk = desk_with("SELECT 1", &every_change(&db));
    fs::create_dir_all(desk.path("shop/migrations")).unwrap();
    desk.write("shop/migrations/__init__.py", "");
    desk.write("shop/migrations/0001_initial.py", FIRST);
    let exported = export(&desk, &["--for", "django", "--after", "shop.0001_initial"]).exits(0);
    let file = exported.stderr.lines().find_map(|it| it.strip_prefix("Save it as ")).unwrap();
    desk.write(file, &exported.stdout);
    let migrate = |target| {
        let (port, mut python) = (db.server.port.to_string(), python());
        python.args([
            "-W",
            "error::SyntaxWarning",
            "-c",
            MIGRATE,
            &db.name,
            &port,
            &db.server.password,
            target,
        ]);
        let output = python.current_dir(desk.path("")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    };
    migrate("0001");
    let before = dump(&db);
    migrate("0002");
    assert_all_made(&desk, &db);
    migrate("0001");
    assert_eq!(dump(&db), before);
}
